// The issue rules of one compute unit: when a wave's next instruction can go, and what it then occupies.
#pragma once

#include "models/timing/lds_pipe.h"
#include "models/timing/memory_pipes.h"
#include "models/timing/timed_run.h"
#include "sim/wait_counters.h"

namespace wavecast {

class TimelineRecorder;

// A wave's place in time.
struct TimedWave {
  struct Pending {
    Cycles done_at;
    Stall cause;
  };

  ResidentWave* wave = nullptr;
  Workgroup* workgroup = nullptr;
  int slot = 0, simd = 0, number = 0;  // `number` is unique on the unit
  uint64_t lds_base = 0;
  bool runnable = false;
  Cycles started_at = 0, issued_at = 0, ready_at = 0;
  const Instruction* next = nullptr;
  std::vector<Cycles> register_ready_at;  // the scalar file, then the vector one
  WaitCounters<Pending> counters;
  std::array<Cycles, kCounterCount> last_done_at{};
  TimelineRecorder* recorder = nullptr;
};

class ComputeUnit {
 public:
  ComputeUnit(const Dispatch& dispatch, const Traffic& traffic, const TimedPlan& plan, TimedResult& result);

  // Holds the wave until `until`, charging the wait to the instruction at `pc`.
  void stall(TimedWave& wave, uint32_t pc, Cycles until, Stall cause) const;
  // Fetches the wave's next instruction and waits for its counters and operands.
  void prepare(TimedWave& wave);
  [[nodiscard]] Cycles earliest_issue(const TimedWave& wave) const;
  // Accounts for the instruction at `pc`, which has just had its issue step. Returns when its effect is complete.
  Cycles issued(TimedWave& wave, uint32_t pc, Cycles now);

  [[nodiscard]] Cycles write_back_cycles() const { return memory_.write_back_cycles(); }
  void add_busy_cycles(ResourceCycles& busy) const;
  [[nodiscard]] const L2Counts& l2_counts() const { return memory_.l2_counts(); }

 private:
  struct Simd {
    std::array<Cycles, kUnitCount> free_at{};
    Cycles matrix_busy = 0, valu_busy = 0, salu_busy = 0;
  };

  void fetch(TimedWave& wave, uint32_t pc);
  Cycles occupy_valu(Simd& simd, const Instruction& instruction, Cycles now) const;
  Cycles occupy_matrix(Simd& simd, uint32_t pc, Cycles now) const;
  Cycles occupy_memory(TimedWave& wave, uint32_t pc, Cycles now);
  Cycles count_outstanding(TimedWave& wave, Cycles done_at) const;

  const Dispatch& dispatch_;
  const Arch& arch_;
  TimedResult& result_;
  std::vector<Simd> simds_;
  std::vector<int> matrix_cycles_;  // by instruction
  std::vector<Cycles> fetched_at_;  // by instruction; zero until a wave first gets there
  BankModel banks_;
  LdsPipe lds_;
  MemoryPipes memory_;
};

}  // namespace wavecast

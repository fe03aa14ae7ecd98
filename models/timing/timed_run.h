// The timed scheduler: one compute unit, cycle by cycle, working through a list of workgroups.
//
// It always issues the instruction that can go earliest, so idle cycles are never visited. Every cycle of a wave's
// life is either spent issuing or charged to one Stall.
#pragma once

#include "models/lds_banks.h"
#include "models/timing/traffic.h"
#include "models/timing/vocabulary.h"

namespace wavecast {

struct Timeline;

struct TimedPlan {
  std::vector<uint64_t> clusters;  // in the order in which they arrive; each member has a compute unit of its own
  int resident = 1;                // at once
  int active_units = 1;            // in the whole chip, on average over the launch
  double clock_mhz = 0;            // of the shaders; memory beyond L2 keeps its own
  bool records_timeline = false;
};

struct InstructionCost {
  uint64_t count = 0;
  Cycles issue = 0;
  StallCycles stalls{};

  InstructionCost& operator+=(const InstructionCost& other) {
    count += other.count;
    issue += other.issue;
    std::ranges::transform(stalls, other.stalls, stalls.begin(), std::plus<>{});
    return *this;
  }
};

struct TimedResult {
  bool finished = false;
  Cycles cycles = 0;
  Cycles write_back_cycles = 0;        // after the last wave
  Cycles wave_cycles = 0;              // the waves' lifetimes, summed
  ResourceCycles busy{};               // averaged over SIMDs and units
  std::vector<InstructionCost> costs;  // by index into Program::instructions
  LdsTally lds;
  L2Counts l2;
  Findings findings;
  const Instruction* steered_by_unknown = nullptr;
  bool waited_for_others = false;
  std::shared_ptr<Timeline> timeline;  // when the plan asks for it
};

TimedResult run_timed(const Dispatch& dispatch, const TimedPlan& plan, const Traffic& traffic,
                      const ClusterRunner::Settings& settings);

}  // namespace wavecast

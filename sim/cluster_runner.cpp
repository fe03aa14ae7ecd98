#include "sim/cluster_runner.h"

#include "sim/deadlock.h"

namespace wavecast {
namespace {

using Action = MemoryOp::Action;
using State = ResidentWave::State;

// A wave that neither sleeps nor meets a barrier gives way at its first backward branch after this many instructions.
constexpr uint64_t kSlice = 1024;
constexpr int kPollsBeforeGivingWay = 2;

bool reaches_global(const Instruction& instruction) {
  const auto space = instruction.memory.space;
  return (instruction.effect == Effect::memory || instruction.effect == Effect::tensor) &&
         (space == MemoryOp::Space::global || space == MemoryOp::Space::flat);
}

}  // namespace

SharedAccesses::SharedAccesses(const Dispatch& dispatch) {
  const Kernel& kernel = dispatch.launch.kernel;
  const auto code = kernel.calls_functions() ? std::span(dispatch.program.instructions) : kernel.code();
  kernel_polls_ = std::ranges::any_of(code, may_poll);
  any_ = std::ranges::any_of(code, [&](const Instruction& instruction) { return includes(instruction); });
}

bool SharedAccesses::may_poll(const Instruction& instruction) {
  return reaches_global(instruction) && instruction.memory.coherent && instruction.memory.result >= 0;
}

bool SharedAccesses::includes(const Instruction& instruction) const {
  if (!reaches_global(instruction)) return false;
  const Action action = instruction.memory.action;
  return action == Action::atomic || may_poll(instruction) ||
         (kernel_polls_ && (action == Action::store || action == Action::copy_from_lds));
}

ClusterRunner::ClusterRunner(const Dispatch& dispatch, const SharedAccesses& shared, const Settings& settings)
    : cluster(dispatch), shared_(shared), settings_(settings), looks_at_every_instruction_(settings.skips_matrix) {
  for (const ObserverFactory& make : settings.observers) {
    observers_.push_back(make(dispatch));
    looks_at_every_instruction_ |= observers_.back()->watches_every_instruction();
  }
}

void ClusterRunner::start(uint64_t index) {
  cluster.start(index);
  repetition_.reset();
  polls_.reset();
  executed_ = reported_ = 0;
  failed_ = false;
  for (const auto& observer : observers_) observer->started(cluster);
}

bool ClusterRunner::apply_effect(Workgroup& workgroup, ResidentWave& wave, const Instruction& instruction) {
  if (instruction.effect == Effect::wait && !looks_at_every_instruction_) return true;
  const bool is_shared = shared_.any() && shared_.includes(instruction);
  if (is_shared && !(*before_shared_access_)()) {
    failed_ = true;
    return false;
  }
  for (const auto& observer : observers_) observer->issued(workgroup, wave, instruction);
  workgroup.complete(wave, instruction, wave.request);
  if (is_shared && SharedAccesses::may_poll(instruction) && polls_.is_repeat(cluster, wave)) {
    ++repeated_polls_;
    return false;
  }
  return wave.state == State::running && instruction.effect != Effect::sleep;
}

template <bool kEveryInstruction>
void ClusterRunner::run_slice(Workgroup& workgroup, ResidentWave& wave) {
  const uint64_t start = wave.clock;
  for (bool keeps_turn = true; keeps_turn;) {
    const uint32_t pc = wave.pc;
    ++wave.clock;
    if (kEveryInstruction && settings_.skips_matrix && wave.program->instructions[pc].unit == Unit::matrix) {
      ++wave.pc;
      continue;
    }
    const Instruction& instruction = workgroup.issue(wave);
    if (instruction.effect != Effect::none) {
      keeps_turn = apply_effect(workgroup, wave, instruction);
      continue;
    }
    if constexpr (kEveryInstruction) {
      for (const auto& observer : observers_) {
        if (observer->watches_every_instruction()) observer->issued(workgroup, wave, instruction);
      }
    }
    keeps_turn = wave.pc > pc || wave.clock - start < kSlice;
  }
  executed_ += wave.clock - start;
}

bool ClusterRunner::run_round() {
  bool any_ran = false;
  for (Workgroup& workgroup : cluster.workgroups) {
    for (ResidentWave& wave : workgroup.waves) {
      if (wave.state != State::running || failed_) continue;
      any_ran = true;
      try {
        looks_at_every_instruction_ ? run_slice<true>(workgroup, wave) : run_slice<false>(workgroup, wave);
      } catch (const KernelFault& fault) {
        cluster.findings.add("fault", *wave.program, {wave.latest}, [&] {
          return fmt::format("{} ({}, wave {})", fault.what(), workgroup.name(), wave.index_in_workgroup);
        });
        failed_ = true;
      }
    }
  }
  return any_ran;
}

ClusterRunner::Outcome ClusterRunner::resume(const std::function<bool()>& before_shared_access,
                                             const std::function<bool()>& keep_going) {
  before_shared_access_ = &before_shared_access;
  repeated_polls_ = 0;
  const auto give_up = [&](std::string_view kind, const std::string& headline) {
    report_stuck(cluster, kind, headline);
    return Outcome::failed;
  };
  while (!cluster.finished()) {
    if (!run_round()) return give_up("deadlock", "cannot go on");
    if (failed_ || !keep_going()) return Outcome::failed;
    if (cluster.finished()) break;
    if (repetition_.repeats(cluster)) {
      repetition_.reset();
      if (repetition_.loop_reads_global(cluster)) return Outcome::stuck;
      return give_up("deadlock", "never ends, for it keeps coming back to the same state");
    }
    if (executed_ > settings_.instruction_limit) {
      return give_up("endless",
                     fmt::format("was stopped after {} wave instructions (--max-instructions raises the limit)",
                                 settings_.instruction_limit));
    }
    if (repeated_polls_ >= kPollsBeforeGivingWay) return Outcome::polling;
  }
  for (const auto& observer : observers_) observer->finished(cluster);
  return Outcome::finished;
}

}  // namespace wavecast

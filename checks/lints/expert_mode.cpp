// The guide leaves this mode out. The rules are those that LLVM's SIInsertWaitcnts keeps.
#include "checks/lints/expert_mode.h"

#include "checks/code_facts.h"
#include "checks/lints/hazard_rules.h"

namespace wavecast {
namespace {

// Each keeps its own instructions in order. A flat access goes through the last two.
enum Pipe : uint8_t { kMainPipe = 1, kWidePipe = 2, kTransPipe = 4, kMatrixPipe = 8, kLdsPipe = 16, kVmemPipe = 32 };
constexpr int kValuPipes = kMainPipe | kWidePipe | kTransPipe | kMatrixPipe, kMemoryPipes = kLdsPipe | kVmemPipe;

int pipes_of(const Instruction& instruction) {
  switch (instruction.unit) {
    case Unit::lds: return kLdsPipe;
    case Unit::vector_memory: return instruction.memory.space == MemoryOp::Space::flat ? kMemoryPipes : kVmemPipe;
    case Unit::tensor: return kVmemPipe;
    case Unit::matrix: return instruction.matrix->wide_inputs ? kMainPipe : kMatrixPipe;
    case Unit::valu: break;
    default: return 0;
  }
  const auto is_double = [](const OperandValues& values) { return values.type == Type::f64; };
  if (std::ranges::any_of(instruction.values, is_double)) return kWidePipe;
  return instruction.rate == ValuRate::transcendental ? kTransPipe : kMainPipe;
}

// Places in Progress::counts. Before these: the later accesses of the first's pipe that each Counter counts.
constexpr int kLaterInPipe = kCounterCount, kLaterInstructions = kCounterCount + 1;

void count_one(Progress& progress, int place) {
  if (progress.counts[place] < UINT8_MAX - 1) ++progress.counts[place];
}

// Follows one VGPR operand until its instruction is sure to be done with it.
class ExpertModeSearch {
 public:
  ExpertModeSearch(const Program& program, const Arch& arch, Findings& findings, const RegisterUse& first)
      : program_(program),
        findings_(findings),
        first_(first),
        is_access_((pipes_of(first.instruction) & kMemoryPipes) != 0),
        // The VALU's pipes read their sources in the order of issue. On some paths LLVM counts their results so too.
        pipes_(is_access_ || (first.operand().written && first.instruction.is_hand_written)
                   ? pipes_of(first.instruction)
                   : kValuPipes),
        horizon_(hazard_number(arch, is_access_ ? "expert_memory_source" : "expert_valu_result")) {}

  bool goes_on(const Paths::Visit& at, Progress& progress) {
    const Instruction& second = at.instruction;
    if (!at.known.is_expert || progress.counts[kLaterInstructions] >= horizon_ || is_waited_for(second, progress))
      return false;
    const int pipes = pipes_of(second);
    const bool is_unordered = (pipes & (is_access_ ? pipes_ : kValuPipes)) == 0;
    uint32_t replaced = 0;
    for (int position = 0; pipes != 0 && position < std::ssize(second.operands); ++position) {
      const RegisterUse use{second, position};
      const uint32_t shared = shared_registers(first_, use, program_.target) & progress.registers;
      if (shared == 0 || (!first_.operand().written && !use.operand().written)) continue;
      // Before Triton 3.9's LLVM, a load did not wait to overwrite the VALU's registers.
      const bool is_excused = !is_access_ && use.operand().written && !second.is_hand_written;
      if (is_unordered && !is_excused) {
        report(use, progress.counts[kLaterInPipe]);
        return false;
      }
      if (use.operand().written) replaced |= shared;
    }
    progress.registers &= ~replaced;
    if (second.unit != Unit::control) count_one(progress, kLaterInstructions);
    if ((pipes & pipes_) != 0) {
      count_one(progress, kLaterInPipe);
      if (second.matrix && second.matrix->loads_scales) count_one(progress, kLaterInPipe);
      for (int counter = 0; counter < kCounterCount; ++counter) {
        if (second.counts_in(static_cast<Counter>(counter))) count_one(progress, counter);
      }
    }
    return progress.registers != 0;
  }

 private:
  // An access has read its sources once it, or a later one of its pipe, is translated or complete.
  [[nodiscard]] bool is_waited_for(const Instruction& wait, const Progress& progress) const {
    const RegisterWaits& waits = wait.register_waits;
    const uint8_t later = progress.counts[kLaterInPipe];
    if (!is_access_) return waits.valu_results <= later;
    if (waits.unread_sources <= later || ((pipes_ & kVmemPipe) != 0 && waits.untranslated <= later)) return true;
    for (int counter = 0; counter < kCounterCount; ++counter) {
      const int issued =
          progress.counts[counter] + (first_.instruction.counts_in(static_cast<Counter>(counter)) ? 1 : 0);
      if (wait.wait_for[counter] < issued) return true;
    }
    return false;
  }

  void report(const RegisterUse& second, int in_pipe) {
    findings_.add(FindingKind::hazard, program_, {&first_.instruction, &second.instruction}, [&] {
      const Operand &earlier = first_.operand(), &later = second.operand();
      constexpr int kMostValuResults = 14, kMostUnreadSources = 6;
      return fmt::format(
          "{} {} {} while {} may not have {} it yet (in expert scheduling mode the hardware does not wait); add "
          "s_wait_alu depctr_{}({})",
          program_.mnemonic_of(second.instruction), later.written ? "overwrites" : "reads",
          register_name(true, std::max(earlier.index, later.index), program_.target),
          program_.mnemonic_of(first_.instruction), earlier.written ? "written" : "read",
          is_access_ ? "vm_vsrc" : "va_vdst", std::min(in_pipe, is_access_ ? kMostUnreadSources : kMostValuResults));
    });
  }

  const Program& program_;
  Findings& findings_;
  RegisterUse first_;
  bool is_access_;
  int pipes_;
  int horizon_;
};

}  // namespace

void find_expert_mode_hazards(const Program& program, const Paths& paths, const Arch& arch, Findings& findings) {
  paths.for_each([&](const Paths::Visit& from) {
    for (int position = 0; from.known.is_expert && position < std::ssize(from.instruction.operands); ++position) {
      const Operand& operand = from.instruction.operands[position];
      // The wait counters guard what an access writes.
      if (!operand.is_vector() || (operand.written && (pipes_of(from.instruction) & kMemoryPipes) != 0)) continue;
      ExpertModeSearch search(program, arch, findings, {from.instruction, position});
      paths.follow(from, {.registers = static_cast<uint32_t>(low_bits(operand.count))},
                   [&](const Paths::Visit& at, Progress& progress) { return search.goes_on(at, progress); });
    }
  });
}

}  // namespace wavecast

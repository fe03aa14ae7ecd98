#include "sim/polling_loops.h"

#include <bitset>
#include <span>

namespace wavecast {
namespace {

constexpr uint32_t kLongestLoop = 48, kFarthestPeeledLoad = 16;

using Registers = std::bitset<kMostVectorRegisters + 32 + sreg::kCount>;

Registers registers_of(const Instruction& instruction, bool Operand::* role) {
  Registers registers;
  for (const Operand& operand : instruction.operands) {
    if (operand.is_constant() || !(operand.*role)) continue;
    for (int i = 0; i < operand.count; ++i) registers.set((operand.is_vector() ? sreg::kCount : 0) + operand.index + i);
  }
  return registers;
}

bool is_word_load(const Instruction& instruction) {
  const MemoryOp& op = instruction.memory;
  return instruction.effect == Effect::memory && op.action == MemoryOp::Action::load && op.bytes <= 8 &&
         op.space != MemoryOp::Space::scratch;
}

bool does_work(const Instruction& instruction) {
  return instruction.unit == Unit::matrix || instruction.effect == Effect::tensor ||
         instruction.effect == Effect::barrier || instruction.flow == Flow::stop ||
         (instruction.effect == Effect::memory && instruction.memory.action != MemoryOp::Action::load);
}

// The registers whose value passes from one turn to the next.
Registers carried_by(std::span<const Instruction> body) {
  Registers written, read_first;
  for (const Instruction& instruction : body) {
    read_first |= registers_of(instruction, &Operand::read) & ~written;
    written |= registers_of(instruction, &Operand::written);
  }
  return read_first & written;
}

std::optional<uint32_t> find_peeled_load(std::span<const Instruction> code, uint32_t first, const Instruction& load) {
  bool can_skip_loop = false;
  for (uint32_t index = first; index-- > first - std::min(first, kFarthestPeeledLoad);) {
    if (does_work(code[index])) break;
    can_skip_loop |= code[index].flow == Flow::conditional;
    if (can_skip_loop && code[index].mnemonic() == load.mnemonic()) return index;
  }
  return std::nullopt;
}

}  // namespace

std::vector<PollingLoop> find_polling_loops(const Program& program) {
  const std::span code(program.instructions);
  std::vector<PollingLoop> loops;
  for (uint32_t last = 0; last < code.size(); ++last) {
    const uint32_t first = code[last].target;
    const bool branches = code[last].flow == Flow::conditional || code[last].flow == Flow::jump;
    if (!branches || first > last || last - first > kLongestLoop) continue;
    const auto body = code.subspan(first, last - first + 1);
    if (std::ranges::any_of(body, does_work)) continue;
    Registers varying = carried_by(body);
    for (uint32_t index = first; index <= last; ++index) {
      const Instruction& instruction = code[index];
      const bool varies = (registers_of(instruction, &Operand::read) & varying).any();
      if (!varies && is_word_load(instruction))
        loops.push_back({first, last, index, find_peeled_load(code, first, instruction)});
      const Registers written = registers_of(instruction, &Operand::written);
      varying = varies || instruction.effect == Effect::memory ? varying | written : varying & ~written;
    }
  }
  return loops;
}

bool may_use_mbarriers(const Program& program) {
  return std::ranges::any_of(program.instructions, [](const Instruction& instruction) {
    return instruction.memory.arrives || instruction.effect == Effect::tensor;
  });
}

}  // namespace wavecast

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

// Empty unless the instruction is a short branch backwards.
std::span<const Instruction> short_loop_ending_at(std::span<const Instruction> code, uint32_t last) {
  const uint32_t first = code[last].target;
  const bool branches = code[last].flow == Flow::conditional || code[last].flow == Flow::jump;
  return branches && first <= last && last - first <= kLongestLoop ? code.subspan(first, last - first + 1)
                                                                   : std::span<const Instruction>();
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
    const auto body = short_loop_ending_at(code, last);
    if (body.empty() || std::ranges::any_of(body, does_work)) continue;
    const uint32_t first = code[last].target;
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

std::vector<uint32_t> find_first_guesses(const Program& program) {
  const std::span code(program.instructions);
  const auto compares_and_swaps = [](const Instruction& instruction) {
    return instruction.memory.action == MemoryOp::Action::atomic &&
           instruction.mnemonic().find("cmps") != std::string_view::npos;
  };
  std::vector<uint32_t> loads;
  for (uint32_t last = 0; last < code.size(); ++last) {
    const auto body = short_loop_ending_at(code, last);
    const auto swap = std::ranges::find_if(body, compares_and_swaps);
    if (swap == body.end()) continue;
    // The guess is carried around the loop, perhaps after a move, and is the load that shares the loop's address.
    const auto first = static_cast<uint32_t>(body.data() - code.data());
    const Registers sources = registers_of(*swap, &Operand::read), carried = carried_by(body);
    for (uint32_t index = first; index-- > first - std::min(first, kLongestLoop);) {
      const Instruction& load = code[index];
      if (!is_word_load(load) || (load.unit == Unit::lds) != (swap->unit == Unit::lds)) continue;
      if (((registers_of(load, &Operand::read) & sources) | (registers_of(load, &Operand::written) & carried)).none())
        continue;
      loads.push_back(index);
      break;
    }
  }
  return loads;
}

bool may_use_mbarriers(const Program& program) {
  return std::ranges::any_of(program.instructions, [](const Instruction& instruction) {
    return instruction.memory.arrives || instruction.effect == Effect::tensor;
  });
}

}  // namespace wavecast

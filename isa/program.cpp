#include "isa/program.h"

namespace wavecast {

Instruction end_of_code(uint64_t address) {
  Instruction instruction;
  instruction.execute = [](Wave&, const Instruction&) {
    throw KernelFault("the wave ran off the end of the code without an s_endpgm");
  };
  instruction.flow = Flow::stop;
  instruction.size = 4;
  instruction.is_padding = true;
  instruction.address = address;
  instruction.text = "s_code_end";
  return instruction;
}

void Program::link() {
  Instruction stop =
      end_of_code(instructions.empty() ? kImageBase : instructions.back().address + instructions.back().size);
  if (!instructions.empty()) stop.line = instructions.back().line;
  instructions.push_back(std::move(stop));
  uint8_t msb = 0;
  for (Instruction& instruction : instructions) {
    if (instruction.target_address != 0) {
      const auto index = index_at(instruction.target_address);
      if (!index) refuse_at(place(instruction), "no instruction starts where {} goes", quote(instruction.text));
      instruction.target = *index;
    }
    // Text order gives the state that compilers intend. `fetch` deals with a wave that arrives in another.
    if (is_gfx12(target)) instruction.assume_msb(msb);
    if (instruction.sets_msb >= 0) msb = instruction.sets_msb;
    if (instruction.flow == Flow::stop) msb = 0;
  }
}

std::optional<uint32_t> Program::index_at(uint64_t address) const {
  const auto found = std::ranges::lower_bound(instructions, address, {}, &Instruction::address);
  if (found == instructions.end() || found->address != address) return std::nullopt;
  return found - instructions.begin();
}

const Instruction& Program::renumbered(const Wave& wave) const {
  const Instruction& original = instructions[wave.pc];
  if (!is_gfx12(target) && original.unit != Unit::valu) return original;
  const uint32_t shift = wave.scalars[sreg::kM0] & 0xff;
  const uint32_t state = is_gfx12(target) ? wave.msb & original.msb_mask : wave.indexed_operands | shift << 8;
  const std::scoped_lock lock(variants_mutex_);
  const auto [entry, is_new] = variants_.try_emplace({wave.pc, state}, original);
  Instruction& variant = entry->second;
  if (is_new && is_gfx12(target)) variant.assume_msb(wave.msb);
  for (Operand& operand : variant.operands) {
    if (!operand.is_vector()) continue;
    if (is_new && (wave.indexed_operands >> static_cast<int>(operand.slot) & 1) != 0) operand.index += shift;
  }
  for (const Operand& operand : variant.operands) {
    if (operand.is_vector() && operand.index + operand.count > wave.vector_count) {
      throw KernelFault(fmt::format("the instruction reaches v{}, and the wave has {} registers",
                                    operand.index + operand.count - 1, wave.vector_count));
    }
  }
  return variant;
}

FilePlace Program::place(const Instruction& instruction) const {
  if (instruction.line > 0) return {file, instruction.line};
  return {fmt::format("{}+{:#x}", file, instruction.address - kImageBase)};
}

FilePlace Program::source_place(const Instruction& instruction) const {
  if (instruction.source_line == 0) return place(instruction);
  return {source_files[instruction.source_file], instruction.source_line};
}

}  // namespace wavecast

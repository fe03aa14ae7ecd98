// What fits an instruction word. Operands that do not are still executed, if their meaning is clear.
#pragma once

#include "arch/arch.h"
#include "isa/instruction.h"

namespace wavecast {

uint64_t real_bits(double real, Type type);
// Whether a constant needs no literal.
bool is_inline(uint64_t bits, Type type);

// Why an assembler would refuse the instruction, or nothing. It knows register alignment and the number of scalar
// sources, not every rule.
std::string encoding_problem(const Instruction& instruction, Target target);

}  // namespace wavecast

// The executor's inputs: a line of settings, then one instruction a line. Instruction n has the label Ln.
#pragma once

#include "isa/instruction_set.h"
#include "isa/program.h"

namespace wavecast::fuzz {

inline constexpr int kMostStatements = 48;

inline bool decodes(std::string_view statement, Target target) {
  const ExpressionRules labels{[](std::string_view name, std::string_view) {
    if (name.size() != 2 || name[0] != 'L' || name[1] < '0' || name[1] > '9') refuse("only L0 to L9 can be named");
    return Value{kImageBase, true};
  }};
  try {
    return InstructionSet::instance().decode(statement, target, kImageBase, labels).size > 0;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace wavecast::fuzz

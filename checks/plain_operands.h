// The registers of an instruction that only computes, in lists of fixed length. Most instructions are such, and the
// checks pass them without a loop whose end could be mispredicted.
#pragma once

#include "isa/instruction.h"

namespace wavecast {

struct PlainOperands {
  // Fills the lists. No operand names it, so nothing is ever known of it.
  static constexpr uint16_t kNoSlot = sreg::kScc + 1;

  std::array<uint16_t, 6> vector_sources;
  std::array<uint16_t, 5> scalar_sources;
  std::array<uint16_t, 2> vector_results;
  std::array<uint16_t, 5> scalar_results;
  bool is_plain = false;  // otherwise the lists mean nothing
  bool has_vectors = false, crosses_lanes = false;
};

}  // namespace wavecast

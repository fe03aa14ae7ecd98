// The back end for gfx942 (CDNA3).
#pragma once

#include "wavecast/targets/mfma.h"

namespace wave::target {

inline constexpr LdsGeneration kLds = LdsGeneration::cdna3;
inline constexpr int kLdsBanks = 32;
inline constexpr int kDirectToLdsBytes = direct_copy_bytes(kLds);
inline constexpr float kLargestFp8 = 240;

// K of the fastest 16x16 instruction.
constexpr int matrix_depth(int element_bits) { return element_bits == 32 ? 4 : 256 / element_bits; }
constexpr bool has_scaled_matrix(int /*side*/, int /*depth*/) { return false; }

template <class Lhs, class Rhs, int kSide, int kDepth>
auto multiply(auto a, auto b, auto c) {
  return multiply_cdna3<Lhs, Rhs, kSide, kDepth>(a, b, c);
}

// Never chosen on this target.
template <class Lhs, class Rhs, int kSide, class Result>
Result multiply_scaled(auto a, uint32_t a_scales, auto b, uint32_t b_scales, Result c);
template <int kElementBits, LdsAccess>
Chunk<64> read_for_other_lanes(InLds<char>* address);

}  // namespace wave::target

#include "wavecast/targets/amd.h"

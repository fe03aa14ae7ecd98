// Element types. The narrow floats are storage only: cast them to compute.
#pragma once

#include "wavecast/support.h"

namespace wave {

using f16 = _Float16;
using bf16 = __bf16;
using f32 = float;

// E4M3 and E5M2 in the target's own flavour: fnuz on gfx942, OCP on the others.
enum class fp8 : uint8_t {};
enum class bf8 : uint8_t {};
// E2M1. Memory holds two to a byte, the even one in the low half; shapes and strides count single elements.
enum class fp4 : uint8_t {};
// A block scale, 2^(code - 127).
enum class e8m0 : uint8_t {};

template <class Element>
inline constexpr int kBits = std::is_same_v<std::remove_cv_t<Element>, fp4> ? 4 : 8 * sizeof(Element);

// `elements` further on, also for fp4.
template <class Element>
Element* advance(Element* pointer, int64_t elements) {
  return pointer + (kBits<Element> == 4 ? elements >> 1 : elements);
}

namespace detail {

template <class Value, class... Choices>
inline constexpr bool kIsOneOf = (std::is_same_v<Value, Choices> || ...);
template <class Element>
inline constexpr bool kIsFloat8 = kIsOneOf<Element, fp8, bf8>;
template <class Element>
inline constexpr bool kIsMicroscaled = kIsOneOf<Element, fp8, bf8, fp4>;
// How the f8f6f4 instructions name a format.
template <class Element>
inline constexpr int kFormatCode = std::is_same_v<Element, fp4> ? 4 : (std::is_same_v<Element, bf8> ? 1 : 0);

template <class Element>
constexpr uint32_t bytes_of(uint32_t elements) {
  return kBits<Element> == 4 ? elements / 2 : elements * sizeof(Element);
}

// An operand of fewer registers than a builtin's argument.
template <int kWords, class Operand>
Vec<int, kWords> widen(const Operand& operand) {
  Vec<int, kWords> wide = {};
  unrolled<sizeof(Operand) / 4>([&](int i) { wide[i] = operand[i]; });
  return wide;
}

// Where one run of a lane is, in bytes from a window's corner.
struct RunPlace {
  bool inside;
  uint32_t of_lane, uniform = 0, constant = 0;
};

}  // namespace detail
}  // namespace wave

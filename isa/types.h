// How an instruction reads the bits of an operand.
#pragma once

#include "arch/arch.h"
#include "isa/formats.h"

namespace wavecast {

enum class Type : uint8_t {
  // clang-format off
  u4, i4, u8, i8, u16, i16, u32, i32, u64, i64,
  f4, fp6, bf6, fp8, bf8, fp8_fnuz, bf8_fnuz, e5m3, f16, bf16, f32, f64,
  mask,  // one bit per lane, in scalar registers
  // clang-format on
};

constexpr bool is_float(Type type) { return type >= Type::f4 && type <= Type::f64; }
constexpr bool is_signed_integer(Type type) { return type <= Type::i64 && static_cast<int>(type) % 2 == 1; }

constexpr int bit_width(Type type) {
  constexpr uint8_t kWidths[] = {4, 4, 8, 8, 16, 16, 32, 32, 64, 64, 4, 6, 6, 8, 8, 8, 8, 8, 16, 16, 32, 64, 1};
  return kWidths[static_cast<int>(type)];
}

// For the floats narrower than 32 bits.
constexpr const FloatFormat& format_of(Type type) {
  constexpr const FloatFormat* kFormats[] = {&kE2M1,     &kE2M3,     &kE3M2, &kE4M3, &kE5M2,
                                             &kE4M3Fnuz, &kE5M2Fnuz, &kE5M3, &kF16,  &kBf16};
  return *kFormats[static_cast<int>(type) - static_cast<int>(Type::f4)];
}

// The type that a part of a mnemonic names, such as "bf16". On gfx942, fp8 and bf8 are the fnuz formats.
std::optional<Type> type_named(std::string_view name, Target target);

}  // namespace wavecast

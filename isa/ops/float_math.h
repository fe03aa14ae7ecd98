// Float operations whose edge cases the GPU defines differently from the C library.
#pragma once

#include <cmath>
#include <limits>

#include "isa/ops/lane_kernel.h"

namespace wavecast {

template <class Real>
inline constexpr int kMantissaBits = std::numeric_limits<Real>::digits - 1;

template <class Real>
inline i32 exponent_field(Real value) {
  return static_cast<i32>(bits_of(value) << 1 >> (kMantissaBits<Real> + 1));
}

template <class Real>
inline bool is_nan(Real value) {
  return value != value;  // NOLINT(misc-redundant-expression): unlike std::isnan, this vectorises everywhere
}

template <class Real>
inline Real quieted(Real value) {
  return std::bit_cast<Real>(bits_of(value) | decltype(bits_of(value)){1} << (kMantissaBits<Real> - 1));
}

// These ignore a NaN if the other value is a number, and order -0 below +0.
template <class Real>
inline Real minimum_number(Real a, Real b) {
  const Real either = std::bit_cast<Real>(bits_of(a) | bits_of(b));
  return a == b ? either : (((a < b) | is_nan(b)) ? a : b);
}

template <class Real>
inline Real maximum_number(Real a, Real b) {
  const Real both = std::bit_cast<Real>(bits_of(a) & bits_of(b));
  return a == b ? both : (((a > b) | is_nan(b)) ? a : b);
}

// These pass a NaN on.
template <class Real>
inline Real minimum(Real a, Real b) {
  return is_nan(a) ? quieted(a) : (is_nan(b) ? quieted(b) : minimum_number(a, b));
}

template <class Real>
inline Real maximum(Real a, Real b) {
  return is_nan(a) ? quieted(a) : (is_nan(b) ? quieted(b) : maximum_number(a, b));
}

// For exponents within the range of normal doubles.
inline double power_of_two(i32 exponent) { return double_from(static_cast<u64>(exponent + 1023) << 52); }

// Truncates and saturates; NaN gives 0.
template <class Integer, class Real>
inline Integer to_integer(Real value) {
  constexpr auto kLow = static_cast<double>(std::numeric_limits<Integer>::min());
  constexpr auto kHigh = static_cast<double>(std::numeric_limits<Integer>::max());
  return static_cast<Integer>(is_nan(value) ? 0.0 : std::clamp<double>(value, kLow, kHigh));
}

// For results that are rounded again, to 16 bits.
inline constexpr LaneKernel kNarrowFma =
    per_lane([](float a, float b, float c) { return round_to_odd(double{a} * b + c); });
inline constexpr LaneKernel kFma = per_lane([](float a, float b, float c) { return std::fma(a, b, c); });

}  // namespace wavecast

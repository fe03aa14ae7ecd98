// c10::complex is built on Thrust's in device code. Without rocThrust, the standard library's serves.
#pragma once

#if __has_include_next(<thrust/complex.h>)
#include_next <thrust/complex.h>
#else
#include <complex>

namespace thrust {

// c10 has overloads for both, so it must be a type of its own.
template <class T>
struct complex : std::complex<T> {
  using std::complex<T>::complex;
  constexpr complex(const std::complex<T>& value) : std::complex<T>(value) {}
};

using std::abs, std::acos, std::acosh, std::asin, std::asinh, std::atan, std::atanh, std::cos, std::cosh, std::exp,
    std::log, std::log10, std::polar, std::pow, std::proj, std::sin, std::sinh, std::sqrt, std::tan, std::tanh;

}  // namespace thrust
#endif

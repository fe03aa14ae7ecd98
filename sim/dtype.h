// The element types of buffers and scalar arguments.
#pragma once

#include <span>
#include <string_view>

#include "isa/formats.h"

namespace wavecast {

struct DType {
  enum class Kind : uint8_t { signed_integer, unsigned_integer, real, e8m0, pointer };

  std::string_view name;
  int bytes;
  Kind kind;
  const FloatFormat* format = nullptr;  // for floats narrower than 32 bits

  // Throws InputError, listing the names.
  static const DType& named(std::string_view name);
  static std::span<const DType> all();

  [[nodiscard]] bool is_float() const { return kind == Kind::real || kind == Kind::e8m0; }
  [[nodiscard]] uint64_t bits_at(const uint8_t* element) const;
  // Exact for every type, 64-bit integers included.
  [[nodiscard]] long double decode(uint64_t bits) const;
  [[nodiscard]] uint64_t encode(double value) const;
};

}  // namespace wavecast

#include "isa/rows.h"

namespace wavecast {

void broadcast_row(uint32_t* out, uint32_t value, int lanes) {
  vectorized([=] {
    for (ptrdiff_t first = 0; first < lanes; first += kLanesPerStep) std::fill_n(out + first, kLanesPerStep, value);
  });
}

void expand_mask(uint32_t* out, LaneMask mask, int lanes) {
  vectorized([=] {
    for (ptrdiff_t first = 0; first < lanes; first += kLanesPerStep) {
      const auto step = static_cast<uint32_t>(mask >> first);
      for (uint32_t i = 0; i < kLanesPerStep; ++i) out[first + i] = step >> i & 1;
    }
  });
}

void blend_row(uint32_t* out, const uint32_t* in, LaneMask mask, int lanes, uint32_t bits) {
  if (bits == ~0U && mask == low_bits(lanes)) {
    return vectorized([=] {
      for (ptrdiff_t first = 0; first < lanes; first += kLanesPerStep) copy_step(out + first, in + first);
    });
  }
  vectorized([=] {
    for (ptrdiff_t first = 0; first < lanes; first += kLanesPerStep) {
      const auto step = static_cast<uint32_t>(mask >> first);
      uint32_t changes[kLanesPerStep];
      for (uint32_t i = 0; i < kLanesPerStep; ++i)
        changes[i] = (out[first + i] ^ in[first + i]) & bits & -(step >> i & 1);
      for (uint32_t i = 0; i < kLanesPerStep; ++i) out[first + i] ^= changes[i];
    }
  });
}

void extract_field(uint32_t* out, const uint32_t* rows, int offset, int bits, int lanes) {
  const uint32_t* low = rows + static_cast<ptrdiff_t>(offset / 32) * lanes;
  const int shift = offset % 32;
  const auto keep = static_cast<uint32_t>(low_bits(bits));
  if (shift + bits <= 32) {
    map_lanes(out, lanes, [=](ptrdiff_t lane) { return low[lane] >> shift & keep; });
  } else {
    map_lanes(out, lanes,
              [=](ptrdiff_t lane) { return (low[lane] >> shift | low[lanes + lane] << (32 - shift)) & keep; });
  }
}

void widen_row(uint32_t* out, const uint32_t* in, Type type, int lanes) {
  const int unused = 32 - std::min(32, bit_width(type));
  if (type == Type::f16) {
    map_lanes(out, lanes, [=](ptrdiff_t lane) { return bits_of(kF16.decode(in[lane])); });
  } else if (type == Type::bf16) {
    map_lanes(out, lanes, [=](ptrdiff_t lane) { return in[lane] << 16; });
  } else if (is_float(type) && unused > 0) {
    const FloatFormat format = format_of(type);
    map_lanes(out, lanes, [=](ptrdiff_t lane) { return bits_of(format.decode(in[lane])); });
  } else if (is_signed_integer(type)) {
    map_lanes(out, lanes, [=](ptrdiff_t lane) { return static_cast<int32_t>(in[lane] << unused) >> unused; });
  } else {
    map_lanes(out, lanes, [=](ptrdiff_t lane) { return in[lane] << unused >> unused; });
  }
}

}  // namespace wavecast

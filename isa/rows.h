// Whole-register operations. A row holds one 32-bit value for each of 32 or 64 lanes.
#pragma once

#include "isa/host_vectors.h"
#include "isa/wave.h"

namespace wavecast {

inline constexpr int kLanesPerStep = 32;

// Moves whole host vectors: a memcpy of this size becomes narrower stores, which the next wide load must wait for.
inline void copy_step(uint32_t* out, const uint32_t* in) {
  using Chunk [[gnu::vector_size(32), gnu::aligned(4), gnu::may_alias]] = uint32_t;
#pragma GCC unroll 4
  for (int i = 0; i < kLanesPerStep / 8; ++i) reinterpret_cast<Chunk*>(out)[i] = reinterpret_cast<const Chunk*>(in)[i];
}

// Sets out[lane] = value(lane). `value` may read the same lane of `out`.
template <class Element, class Value>
inline void fill_lanes(Element* out, int lanes, Value value) {
  for (ptrdiff_t first = 0; first < lanes; first += kLanesPerStep) {
    // A fixed length and a private buffer let the compiler vectorise with no tail and no overlap checks.
    Element step[kLanesPerStep];
    for (ptrdiff_t i = 0; i < kLanesPerStep; ++i) step[i] = value(first + i);
    for (size_t part = 0; part < sizeof(Element) / 4; ++part) {
      copy_step(reinterpret_cast<uint32_t*>(out + first) + part * kLanesPerStep,
                reinterpret_cast<const uint32_t*>(step) + part * kLanesPerStep);
    }
  }
}

template <class Element, class Value>
inline void map_lanes(Element* out, int lanes, Value value) {
  vectorized([=] { fill_lanes(out, lanes, value); });
}

// The lanes for which `test(lane)` holds.
template <class Test>
inline LaneMask lanes_where(int lanes, Test test) {
  return vectorized([=] {
    LaneMask mask = 0;
    for (ptrdiff_t first = 0; first < lanes; first += kLanesPerStep) {
      uint32_t step = 0;
      for (uint32_t i = 0; i < kLanesPerStep; ++i) step |= static_cast<uint32_t>(test(first + i)) << i;
      mask |= LaneMask{step} << first;
    }
    return mask;
  });
}

void broadcast_row(uint32_t* out, uint32_t value, int lanes);
// 1 in the lanes of `mask`, 0 in the others.
void expand_mask(uint32_t* out, LaneMask mask, int lanes);
// Copies the lanes of `mask`, and of those only the bits of `bits`.
void blend_row(uint32_t* out, const uint32_t* in, LaneMask mask, int lanes, uint32_t bits = ~0U);
// Takes `bits` bits from bit `offset` on of consecutive rows, zero-extended.
void extract_field(uint32_t* out, const uint32_t* rows, int offset, int bits, int lanes);
// Turns the low bits of each lane into a 32-bit float or integer.
void widen_row(uint32_t* out, const uint32_t* in, Type type, int lanes);

}  // namespace wavecast

// The shuffle that a transposing load applies to what the lanes have read.
#pragma once

#include <cstdint>

namespace wavecast {

// `in` holds 16 bytes for each lane, of which the first `bytes` matter; so does `out`.
void transpose_lanes(const uint8_t* in, uint8_t* out, int lanes, int bytes, int element_bits);

}  // namespace wavecast

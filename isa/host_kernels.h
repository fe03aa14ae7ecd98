// The two loops that compilers cannot vectorise well, written with the host's own instructions.
#pragma once

#include <cstdint>

namespace wavecast {

// out[lane] = in[sources[lane] % lanes]. `out` must not be `in`.
void gather_row(uint32_t* out, const uint32_t* in, const uint32_t* sources, int lanes);

// Each register of two f16 becomes a row of floats for its low halves, then one for its high halves.
void unpack_f16_registers(const uint32_t* registers, int count, int lanes, float* rows);

}  // namespace wavecast

// Code that runs once, and so at the rate at which it is fetched.
#include "probe.h"

template <int kInstructions>
__device__ void straight_line() {
  f32 unused;
#pragma unroll
  for (int i = 0; i < kInstructions / 4; ++i) {
    asm volatile(
        "v_add_f32_e64 %0, 1.0, 1.0\nv_add_f32_e64 %0, 1.0, 1.0\nv_add_f32_e64 %0, 1.0, 1.0\nv_add_f32_e64 %0, 1.0, 1.0"
        : "=v"(unused));
  }
}

WAVECAST_KERNEL(1) short_code(PROBE_ARGUMENTS) { straight_line<1536>(); }
WAVECAST_KERNEL(1) long_code(PROBE_ARGUMENTS) { straight_line<3072>(); }

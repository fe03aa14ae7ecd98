// Launching, instruction fetch, and the rates and latencies of arithmetic.
#include "probe.h"

// kChains dependent sequences side by side: one shows a latency, many a rate.
template <int kChains, class Value>
__device__ void chains(int turns, Value start, const auto& step) {
  Value values[kChains];
  unrolled<kChains>([&](int i) { values[i] = opaque(start); });
  repeat(turns,
         [&] { unrolled<64>([&](int i) { in_order([&] { values[i % kChains] = step(values[i % kChains]); }); }); });
  unrolled<kChains>([&](int i) { keep(values[i]); });
}

constexpr auto kSquare = [](auto value) { return value * value; };
constexpr auto kPower = [](f32 value) { return __builtin_amdgcn_exp2f(-value); };

ANY_BLOCK_KERNEL empty(PROBE_ARGUMENTS) {}

// At an offset that the compiler cannot see, an argument must be loaded.
WAVECAST_KERNEL(1) late_argument(PROBE_ARGUMENTS) {
  using Argument = const unsigned __attribute__((address_space(4)));
  opaque_scalar(((Argument*)__builtin_amdgcn_kernarg_segment_ptr())[opaque_scalar(0U)]);
}

WAVECAST_KERNEL(1) valu_chain(PROBE_ARGUMENTS) { chains<1>(turns, 1.f, kSquare); }
WAVECAST_KERNEL(1) double_rate(PROBE_ARGUMENTS) { chains<16>(turns, 1.0, kSquare); }
WAVECAST_KERNEL(1) multiply_rate(PROBE_ARGUMENTS) { chains<16>(turns, 1U, kSquare); }
WAVECAST_KERNEL(1) transcendental_chain(PROBE_ARGUMENTS) { chains<1>(turns, 1.f, kPower); }
WAVECAST_KERNEL(1) transcendental_rate(PROBE_ARGUMENTS) { chains<16>(turns, 1.f, kPower); }

WAVECAST_KERNEL(1) salu_chain(PROBE_ARGUMENTS) {
  unsigned value = stride;
  repeat(turns, [&] { unrolled<32>([&](int) { value = (value ^ stride) + footprint; }); });
  opaque_scalar(value);
}

WAVECAST_KERNEL(1) valu_to_salu(PROBE_ARGUMENTS) {
  const unsigned lanes = opaque(0U);
  unsigned first;
  repeat(turns, [&] {
    unrolled<32>([&](int) {
      asm volatile("v_readfirstlane_b32 %0, %1\ns_not_b32 %0, %0" : "=s"(first) : "v"(lanes) : "scc");
    });
  });
}

// Packed multiply-adds on every SIMD, whose operands keep changing as they do in real work.
WAVECAST_KERNEL(4) valu_power(PROBE_ARGUMENTS) {
  using Pair = Lanes<f32, 2>;
  const Pair random{input[thread_id()], input[thread_id() + 1024]};
  chains<16>(turns, random, [&](Pair value) { return value * value + (random * 0.05f - 1.9f); });
}

WAVECAST_KERNEL(1) branches(PROBE_ARGUMENTS) {
  repeat(turns, [] { asm volatile(""); });
}

WAVECAST_KERNEL(4) barriers(PROBE_ARGUMENTS) {
  repeat(turns, [] { unrolled<32>([](int) { barrier(); }); });
}

// Only assembly fixes where instructions lie. Each of these takes eight bytes.
#define EIGHT_TIMES(text) text text text text text text text text
#define LONG_INSTRUCTIONS EIGHT_TIMES(EIGHT_TIMES("v_add_f32_e64 %0, 1.0, 1.0\n"))

WAVECAST_KERNEL(1) aligned_code(PROBE_ARGUMENTS) {
  f32 unused;
  repeat(turns, [&] { asm volatile(".p2align 3\n" LONG_INSTRUCTIONS LONG_INSTRUCTIONS : "=v"(unused)); });
}

WAVECAST_KERNEL(1) straddling_code(PROBE_ARGUMENTS) {
  f32 unused;
  repeat(turns, [&] { asm volatile(".p2align 3\ns_nop 0\n" LONG_INSTRUCTIONS LONG_INSTRUCTIONS : "=v"(unused)); });
}

// LDS: its latency, its queue, and its rate by access width and address pattern.
#include "probe.h"

template <class Value>
using InLds = Value __attribute__((address_space(3)));

// Zeros, wherever a lane will read.
__device__ unsigned own_address(const Probe& probe) {
  static __shared__ Lanes<unsigned, 4> cells[1024];
  const unsigned offset = lane_offset(probe);
  cells[offset / sizeof cells[0]] = 0;
  barrier();
  return __builtin_bit_cast(unsigned, (InLds<char>*)cells) + offset;
}

template <class Value>
__device__ InLds<Value>* at(unsigned address) {
  return __builtin_bit_cast(InLds<Value>*, address);
}

// An access that the compiler can neither merge with its neighbours nor drop.
template <class Value>
__device__ Value read(unsigned address) {
  asm volatile("" ::: "memory");
  return *at<Value>(address);
}

template <class Value>
__device__ void reads(const Probe& probe) {
  const unsigned address = own_address(probe);
  repeat(probe.turns, [&] {
    Value values[32];
    in_order([&] { unrolled<32>([&](int i) { values[i] = read<Value>(address); }); });
    unrolled<32>([&](int i) { keep(values[i]); });
  });
}

template <class Value>
__device__ void writes(const Probe& probe) {
  const unsigned address = own_address(probe);
  const Value value = opaque(Value{});
  repeat(probe.turns, [&] {
    unrolled<32>([&](int) {
      *at<Value>(address) = value;
      asm volatile("" ::: "memory");
    });
  });
}

template <int kCount>
__device__ void queue(const Probe& probe) {
  const unsigned address = own_address(probe);
  burst<kCount>(probe, [&] { return read<unsigned>(address); });
}

WAVECAST_KERNEL(1) chase(PROBE_ARGUMENTS) {
  unsigned address = own_address(PROBE);
  *at<unsigned>(address) = address;
  repeat(turns, [&] { unrolled<16>([&](int) { address = read<unsigned>(address); }); });
  keep(address);
}

WAVECAST_KERNEL(1) read_b32(PROBE_ARGUMENTS) { reads<unsigned>(PROBE); }
WAVECAST_KERNEL(1) read_b64(PROBE_ARGUMENTS) { reads<Lanes<unsigned, 2>>(PROBE); }
WAVECAST_KERNEL(1) read_b96(PROBE_ARGUMENTS) { reads<Lanes<unsigned, 3>>(PROBE); }
WAVECAST_KERNEL(1) read_b128(PROBE_ARGUMENTS) { reads<Lanes<unsigned, 4>>(PROBE); }
WAVECAST_KERNEL(1) write_b32(PROBE_ARGUMENTS) { writes<unsigned>(PROBE); }
WAVECAST_KERNEL(1) write_b64(PROBE_ARGUMENTS) { writes<Lanes<unsigned, 2>>(PROBE); }
WAVECAST_KERNEL(1) write_b96(PROBE_ARGUMENTS) { writes<Lanes<unsigned, 3>>(PROBE); }
WAVECAST_KERNEL(1) write_b128(PROBE_ARGUMENTS) { writes<Lanes<unsigned, 4>>(PROBE); }

// Too sparse to fill LDS, so the time is that of issuing.
WAVECAST_KERNEL(1) writes_among_vectors(PROBE_ARGUMENTS) {
  const unsigned address = own_address(PROBE);
  const auto value = opaque(Lanes<unsigned, 4>{});
  repeat(turns, [&] {
    unrolled<16>([&](int) {
      in_order([&] { *at<Lanes<unsigned, 4>>(address) = value; });
      asm volatile("" ::: "memory");
      vector_instructions<4>();
    });
  });
}

WAVECAST_KERNEL(1) queue_12(PROBE_ARGUMENTS) { queue<12>(PROBE); }
WAVECAST_KERNEL(1) queue_14(PROBE_ARGUMENTS) { queue<14>(PROBE); }
WAVECAST_KERNEL(1) queue_24(PROBE_ARGUMENTS) { queue<24>(PROBE); }
WAVECAST_KERNEL(1) queue_36(PROBE_ARGUMENTS) { queue<36>(PROBE); }

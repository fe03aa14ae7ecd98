// One function for each line of compiled_cases.inc: a kernel when built as HIP, a plain loop when built as C++.
#ifdef __HIP__
#define DEVICE __attribute__((device))
#define KERNEL extern "C" __attribute__((global))
#define FOR_EACH(i) const int i = __builtin_amdgcn_workgroup_id_x() * 64 + __builtin_amdgcn_workitem_id_x();
#else
#define DEVICE
#define KERNEL extern "C"
#define FOR_EACH(i) for (int i = 0; i < count; ++i)
#endif

using i8 = signed char;
using u8 = unsigned char;
using i16 = short;
using u16 = unsigned short;
using i32 = int;
using u32 = unsigned;
using i64 = long long;
using u64 = unsigned long long;
using f16 = _Float16;
using bf16 = __bf16;
using f32 = float;
using f64 = double;
using i16x2 = i16 __attribute__((ext_vector_type(2)));
using u8x4 = u8 __attribute__((ext_vector_type(4)));
using f16x2 = f16 __attribute__((ext_vector_type(2)));
using f32x2 = f32 __attribute__((ext_vector_type(2)));

#ifndef __HIP__
// Older host runtimes lack this. It returns the bits as f16, since returning bf16 would call it again.
extern "C" f16 __truncsfbf2(f32 value) {
  const u32 bits = __builtin_bit_cast(u32, value);
  return __builtin_bit_cast(f16, u16(value != value ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16));
}
#endif

DEVICE u32 kTable[8] = {3, 1, 4, 1, 5, 9, 2, 6};

DEVICE static u32 indexed(u32 a, u32 b, u32 c) {
  u32 few[12], many[90];
  for (u32 i = 0; i < 12; ++i) few[i] = a * i;
  for (u32 i = 0; i < 90; ++i) many[i] = b ^ i * c;
  few[b % 12] = c;
  many[a % 90] += 5;
  return few[c % 12] + many[c % 90];
}

DEVICE static u32 collatz(u32 n) {
  u32 steps = 0;
  for (; n != 1; ++steps) n = n % 2 != 0 ? 3 * n + 1 : n / 2;
  return steps;
}

DEVICE __attribute__((noinline)) static u32 fibonacci(u32 n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

DEVICE __attribute__((noinline)) static u32 by_switch(u32 which, u32 x) {
  switch (which) {
    case 0: return x * 3;
    case 1: return x >> 5;
    case 4: return ~x;
    default: return which;
  }
}

#define NAME(line) case_##line
#define NAME_AT(line) NAME(line)
#define CASE(Result, Argument, expression)                                    \
  KERNEL void NAME_AT(__LINE__)(const Argument* in, Result* out, int count) { \
    FOR_EACH(i) {                                                             \
      const Argument a = in[i], b = in[count + i], c = in[2 * count + i];     \
      out[i] = expression;                                                    \
    }                                                                         \
  }
#include "compiled_cases.inc"

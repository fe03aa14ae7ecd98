// The device side of HIP, without ROCm. wavecast includes it in every .hip file.
#pragma once

#include <stddef.h>
#include <stdint.h>

#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __forceinline__ inline __attribute__((always_inline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define HIP_DYNAMIC_SHARED(Element, name) extern __shared__ Element name[];

#define WAVECAST_BOUNDS(threads, waves, ...) \
  __attribute__((amdgpu_flat_work_group_size(1, threads), amdgpu_waves_per_eu(waves)))
#define __launch_bounds__(...) WAVECAST_BOUNDS(__VA_ARGS__, 1, )

// With no line numbers of their own, these functions' instructions are put down to the caller's line.
#define WAVECAST_INLINE __device__ inline __attribute__((always_inline, nodebug))

#include "hip/hip_math.h"
#include "hip/hip_vector_types.h"

#if defined(__GFX9__)
inline constexpr int warpSize = 64;
#else
inline constexpr int warpSize = 32;
#endif

// Each member is computed where it is read, so a kernel asks the hardware for no more than it uses.
#define WAVECAST_COORDINATES(name, of_x, of_y, of_z)                     \
  struct __wavecast_##name {                                             \
    __declspec(property(get = get_x)) unsigned x;                        \
    __declspec(property(get = get_y)) unsigned y;                        \
    __declspec(property(get = get_z)) unsigned z;                        \
    static WAVECAST_INLINE unsigned get_x() { return of_x; }             \
    static WAVECAST_INLINE unsigned get_y() { return of_y; }             \
    static WAVECAST_INLINE unsigned get_z() { return of_z; }             \
    WAVECAST_INLINE operator dim3() const { return {of_x, of_y, of_z}; } \
  };                                                                     \
  extern const __device__ __attribute__((weak)) __wavecast_##name name

// The hidden arguments begin with the number of workgroups along each axis.
WAVECAST_INLINE unsigned __wavecast_workgroups(int axis) {
  return ((const __attribute__((address_space(4))) unsigned*)__builtin_amdgcn_implicitarg_ptr())[axis];
}

WAVECAST_COORDINATES(threadIdx, __builtin_amdgcn_workitem_id_x(), __builtin_amdgcn_workitem_id_y(),
                     __builtin_amdgcn_workitem_id_z());
WAVECAST_COORDINATES(blockIdx, __builtin_amdgcn_workgroup_id_x(), __builtin_amdgcn_workgroup_id_y(),
                     __builtin_amdgcn_workgroup_id_z());
WAVECAST_COORDINATES(blockDim, __builtin_amdgcn_workgroup_size_x(), __builtin_amdgcn_workgroup_size_y(),
                     __builtin_amdgcn_workgroup_size_z());
WAVECAST_COORDINATES(gridDim, __wavecast_workgroups(0), __wavecast_workgroups(1), __wavecast_workgroups(2));

#define hipThreadIdx_x threadIdx.x
#define hipThreadIdx_y threadIdx.y
#define hipThreadIdx_z threadIdx.z
#define hipBlockIdx_x blockIdx.x
#define hipBlockIdx_y blockIdx.y
#define hipBlockIdx_z blockIdx.z
#define hipBlockDim_x blockDim.x
#define hipBlockDim_y blockDim.y
#define hipBlockDim_z blockDim.z
#define hipGridDim_x gridDim.x
#define hipGridDim_y gridDim.y
#define hipGridDim_z gridDim.z

// LLVM 22 moves an s_set_vgpr_msb that should follow a barrier one instruction too far up, which gives that instruction
// the wrong registers in a kernel with more than 256. It leaves a barrier alone that it cannot see.
WAVECAST_INLINE void __wavecast_barrier() {
#if defined(__gfx1250__) && __clang_major__ == 22
  asm volatile("s_barrier_signal -1" ::: "memory");
  asm volatile("s_barrier_wait -1" ::: "memory");
#else
  __builtin_amdgcn_s_barrier();
#endif
}

WAVECAST_INLINE void __syncthreads() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __wavecast_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
WAVECAST_INLINE int __syncthreads_count(int predicate) {
  __shared__ int count;
  if (threadIdx.x == 0 && threadIdx.y == 0 && threadIdx.z == 0) count = 0;
  __syncthreads();
  if (predicate != 0) __hip_atomic_fetch_add(&count, 1, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_WORKGROUP);
  __syncthreads();
  const int total = count;
  __syncthreads();  // before the next call clears it
  return total;
}
WAVECAST_INLINE int __syncthreads_or(int predicate) { return __syncthreads_count(predicate) != 0; }
WAVECAST_INLINE int __syncthreads_and(int predicate) { return __syncthreads_count(predicate == 0) == 0; }
WAVECAST_INLINE void __syncwarp(unsigned long long /*mask*/ = ~0ULL) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}
WAVECAST_INLINE void __threadfence_block() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup"); }
WAVECAST_INLINE void __threadfence() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent"); }
WAVECAST_INLINE void __threadfence_system() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, ""); }

template <class Value>
WAVECAST_INLINE Value __ldg(const Value* address) {
  return *address;
}

WAVECAST_INLINE unsigned __lane_id() {
  const unsigned low = __builtin_amdgcn_mbcnt_lo(~0U, 0);
  return warpSize == 32 ? low : __builtin_amdgcn_mbcnt_hi(~0U, low);
}
WAVECAST_INLINE unsigned long long __ballot(int predicate) { return __builtin_amdgcn_ballot_w64(predicate != 0); }
WAVECAST_INLINE unsigned long long __activemask() { return __ballot(1); }
WAVECAST_INLINE int __any(int predicate) { return __ballot(predicate) != 0; }
WAVECAST_INLINE int __all(int predicate) { return __ballot(predicate == 0) == 0; }
WAVECAST_INLINE unsigned long long __ballot_sync(unsigned long long mask, int predicate) {
  return __ballot(predicate) & mask;
}
WAVECAST_INLINE int __any_sync(unsigned long long mask, int predicate) { return __ballot_sync(mask, predicate) != 0; }
WAVECAST_INLINE int __all_sync(unsigned long long mask, int predicate) { return __ballot_sync(mask, !predicate) == 0; }

template <class Value>
WAVECAST_INLINE Value __wavecast_from_lane(Value value, int lane) {
  int words[(sizeof(Value) + 3) / 4] = {};
  __builtin_memcpy(words, &value, sizeof value);
  for (int& word : words) word = __builtin_amdgcn_ds_bpermute(lane * 4, word);
  __builtin_memcpy(&value, words, sizeof value);
  return value;
}

// `source` is the lane to read, in terms of `self`, its `place` among `width` lanes and the argument.
#define WAVECAST_SHUFFLE(name, argument, source)                                                           \
  template <class Value>                                                                                   \
  WAVECAST_INLINE Value name(Value value, int argument, int width = warpSize) {                            \
    const int self = __lane_id(), place = self & (width - 1);                                              \
    return __wavecast_from_lane(value, source);                                                            \
  }                                                                                                        \
  template <class Value>                                                                                   \
  WAVECAST_INLINE Value name##_sync(unsigned long long, Value value, int argument, int width = warpSize) { \
    return name(value, argument, width);                                                                   \
  }

WAVECAST_SHUFFLE(__shfl, lane, self - place + (lane & (width - 1)))
WAVECAST_SHUFFLE(__shfl_up, delta, place >= delta ? self - delta : self)
WAVECAST_SHUFFLE(__shfl_down, delta, place + delta < width ? self + delta : self)
WAVECAST_SHUFFLE(__shfl_xor, mask, (self ^ mask) < self - place + width ? self ^ mask : self)

// Keeps a value's type from taking part in deduction, so that atomicAdd(unsigned*, 1) works.
template <class Value>
struct __wavecast_same {
  using Type = Value;
};

#define WAVECAST_ATOMIC_IN(name, builtin, scope)                                            \
  template <class Value>                                                                    \
  WAVECAST_INLINE Value name(Value* address, typename __wavecast_same<Value>::Type value) { \
    return builtin(address, value, __ATOMIC_RELAXED, scope);                                \
  }
#define WAVECAST_ATOMICS(name, builtin)                                   \
  WAVECAST_ATOMIC_IN(name, builtin, __HIP_MEMORY_SCOPE_AGENT)             \
  WAVECAST_ATOMIC_IN(name##_block, builtin, __HIP_MEMORY_SCOPE_WORKGROUP) \
  WAVECAST_ATOMIC_IN(name##_system, builtin, __HIP_MEMORY_SCOPE_SYSTEM)

WAVECAST_ATOMICS(atomicAdd, __hip_atomic_fetch_add)
WAVECAST_ATOMICS(atomicSub, __hip_atomic_fetch_sub)
WAVECAST_ATOMICS(atomicMin, __hip_atomic_fetch_min)
WAVECAST_ATOMICS(atomicMax, __hip_atomic_fetch_max)
WAVECAST_ATOMICS(atomicAnd, __hip_atomic_fetch_and)
WAVECAST_ATOMICS(atomicOr, __hip_atomic_fetch_or)
WAVECAST_ATOMICS(atomicXor, __hip_atomic_fetch_xor)
WAVECAST_ATOMICS(atomicExch, __hip_atomic_exchange)
WAVECAST_ATOMIC_IN(unsafeAtomicAdd, __hip_atomic_fetch_add, __HIP_MEMORY_SCOPE_AGENT)

template <class Value>
WAVECAST_INLINE Value atomicCAS(Value* address, typename __wavecast_same<Value>::Type expected,
                                typename __wavecast_same<Value>::Type value) {
  __hip_atomic_compare_exchange_strong(address, &expected, value, __ATOMIC_RELAXED, __ATOMIC_RELAXED,
                                       __HIP_MEMORY_SCOPE_AGENT);
  return expected;
}
WAVECAST_INLINE unsigned atomicInc(unsigned* address, unsigned limit) {
  return __builtin_amdgcn_atomic_inc32(address, limit, __ATOMIC_RELAXED, "agent");
}
WAVECAST_INLINE unsigned atomicDec(unsigned* address, unsigned limit) {
  return __builtin_amdgcn_atomic_dec32(address, limit, __ATOMIC_RELAXED, "agent");
}

// The C++ library's <new>, which most of its headers reach, expects these. A kernel that calls them is refused.
extern "C" __device__ void* malloc(size_t);
extern "C" __device__ void free(void*);

// The access patterns of gpu-benches' bandwidth sweeps. READS arrays are read, and one is written if WRITES is set.
#include <hip/hip_runtime.h>

// One double for each thread and array. With WRAPS, threads beyond `wrap` start again from the first element.
// The originals test a flag that is never set, so that their LDS is kept. Waves this short feel those branches.
extern "C" __global__ void stream(double* out, const double* __restrict__ x, const double* __restrict__ y,
                                  const double* __restrict__ z, size_t threads, unsigned never, unsigned wrap,
                                  unsigned inverse) {
  extern __shared__ double unused[];
  unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  if (WRAPS) {
    // A remainder as the compiler makes it for a constant divisor, without a compilation for each.
    index -= __umulhi(index, inverse) * wrap;
    index = min(index, index - wrap);
  }
  if (index >= threads) return;
  if (never) unused[threadIdx.x] = x[threadIdx.x];
  double value = READS > 0 ? 2 * x[index] : 1;
  if (READS > 1) value += y[index] * z[index];
  if (WRITES || value < 0) out[index] = value;
  if (never) out[index] = unused[index];
}

using Quad = float __attribute__((ext_vector_type(4)));

// Every workgroup reads the same two arrays again and again, 16 bytes a thread. `steps` is a multiple of 32.
extern "C" __global__ void reread(Quad* out, const Quad* __restrict__ data, int elements, int steps) {
  Quad sum = 0;
  for (int step = 0, at = 0; step < steps; step += 32) {
#pragma unroll
    for (int each = 0; each < 32; ++each) {
      sum += (data + at)[threadIdx.x] * (data + elements + at)[threadIdx.x];
      at = at + blockDim.x < elements ? at + blockDim.x : 0;
    }
  }
  if (sum.x + sum.y + sum.z + sum.w < 0) *out = sum;
}

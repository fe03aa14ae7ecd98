// The access patterns of gpu-benches' bandwidth sweeps. READS arrays are read, and one is written if WRITES is set.
#include <hip/hip_runtime.h>

// One double for each thread and array. Beyond WRAP elements, the threads start again from the first.
extern "C" __global__ void stream(double* out, const double* __restrict__ x, const double* __restrict__ y,
                                  const double* __restrict__ z, unsigned elements, unsigned wrap, unsigned inverse) {
  const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
  // A remainder as the compiler makes it for a constant divisor, without a compilation for each.
  unsigned index = WRAPS ? thread - __umulhi(thread, inverse) * wrap : thread;
  if (WRAPS && index >= wrap) index -= wrap;
  if (index >= elements) return;
  double value = READS > 0 ? 2 * x[index] : 1;
  if (READS > 1) value += y[index] * z[index];
  if (WRITES || value < 0) out[index] = value;
}

// Every workgroup reads the same two arrays again and again, 16 bytes a thread.
extern "C" __global__ void reread(float* out, const float4* __restrict__ data, int elements, int steps) {
  float sum = 0;
  for (int step = 0, at = 0; step < steps; step += 16) {
#pragma unroll
    for (int each = 0; each < 16; ++each) {
      const float4 a = data[at + threadIdx.x], b = data[elements + at + threadIdx.x];
      sum += a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
      at = at + blockDim.x < elements ? at + blockDim.x : 0;
    }
  }
  if (sum < 0) *out = sum;
}

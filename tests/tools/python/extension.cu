// CUDA, as torch's hipify takes it. It leaves out torch's own headers, which take most of a minute to compile.
#include <cuda_runtime.h>

struct Rows {
  int count;
  const float* from;
  float** to;
};

__constant__ float factor;
__device__ int launches;

__global__ void scale(const float* x, float* y, int n) {
  if (threadIdx.x == 0) ++launches;
  if (threadIdx.x < n) y[threadIdx.x] = factor * x[threadIdx.x];  // scales
}

__global__ void scatter(char first, Rows rows) { *rows.to[threadIdx.x] = rows.from[threadIdx.x] + first + rows.count; }

__global__ void reverse(float* x, int last) {
  __shared__ float tile[64], beside[64];
  tile[threadIdx.x] = beside[63 - threadIdx.x] = x[threadIdx.x];
  __syncthreads();
  x[threadIdx.x] = tile[last - threadIdx.x] + beside[threadIdx.x];  // reverses
}

// It is destroyed after Python has ended.
struct Workspace {
  void* memory = nullptr;
  ~Workspace() { (void)cudaFree(memory); }
} workspace;

extern "C" {

cudaStream_t current_stream();

int run_scale(const float* x, float* y, long n, long threads) {
  scale<<<1, threads, 0, current_stream()>>>(x, y, n);
  return cudaGetLastError();
}

int set_factor(long value) {
  const float own = value;
  return cudaMemcpyToSymbol(factor, &own, sizeof own);
}

int count_launches() {
  int count = -1;
  (void)cudaMemcpyFromSymbol(&count, launches, sizeof count);
  return count;
}

// On a stream of its own, which takes turns with the default one.
int run_scatter(const float* x, float* first, float* second) {
  float *places[] = {first, second}, **table = nullptr;
  cudaStream_t stream;
  if (cudaStreamCreate(&stream) || cudaMalloc(&table, sizeof places)) return -1;
  (void)cudaMemcpy(table, places, sizeof places, cudaMemcpyHostToDevice);
  (void)cudaMemsetAsync(second, 0, 2 * sizeof(float), stream);
  scatter<<<1, 2, 0, stream>>>(10, {100, x, table});
  return cudaStreamDestroy(stream);
}

void run_reverse(float* x, long last) { reverse<<<1, 64>>>(x, last); }

int count_cus() {
  int count = 0;
  return cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, 0) ? -1 : count;
}

int make_graph() {
  cudaGraph_t graph;
  return cudaGraphCreate(&graph, 0);
}
}

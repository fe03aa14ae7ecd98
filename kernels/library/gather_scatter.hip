// y[to[i]] = x[from[i]], row by row: the tensor data mover gathers rows into LDS and scatters them again.
#include <wavecast/wave.h>

using namespace wave;

WAVECAST_KERNEL(WAVES)
gather_scatter(const f16* x, const int* __restrict__ from, const int* __restrict__ to, f16* y, int m, int n) {
  __shared__ LdsTile<f16, BLOCK_M, BLOCK_N> rows;
  const int first = workgroup_id(0) * BLOCK_M, left = workgroup_id(1) * BLOCK_N;
  tdm::gather(rows, tdm::descriptor<WAVES>(tensor(x, m, n)).at(0, left), from + first, m - first);
  // A wave scatters the rows that it gathered, so it need not wait for the others.
  tdm::wait<0>();
  tdm::scatter(tdm::descriptor<WAVES>(tensor(y, m, n)).at(0, left), rows, to + first, m - first);
  tdm::wait<0>();
}

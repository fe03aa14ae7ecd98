// c = a * transpose(b) on any target. The next tiles travel to registers while the present ones are multiplied.
#include <wavecast/wave.h>

using namespace wave;

constexpr int kWaves = WAVES_M * WAVES_N;
constexpr auto kAccumulator = mma_layout<DTYPE>({WAVES_M, WAVES_N});
constexpr auto kFetched = coalesced(kWaves, BLOCK_K, 16 / sizeof(DTYPE));

WAVECAST_KERNEL(kWaves) gemm(const DTYPE* a, const DTYPE* b, f32* c, int m, int n, int k) {
  __shared__ LdsTile<DTYPE, BLOCK_M, BLOCK_K, conflict_free<DTYPE>(BLOCK_K)> a_tile;
  __shared__ LdsTile<DTYPE, BLOCK_N, BLOCK_K, conflict_free<DTYPE>(BLOCK_K)> b_tile;
  k = multiple_of<K_MULTIPLE>(k);
  const int top = workgroup_id(0) * BLOCK_M, left = workgroup_id(1) * BLOCK_N;
  const auto a_rows = tensor(a, m, k).at(top, 0), b_rows = tensor(b, n, k).at(left, 0);

  auto next_a = load<BLOCK_M, BLOCK_K, kFetched>(a_rows);
  auto next_b = load<BLOCK_N, BLOCK_K, kFetched>(b_rows);
  Tile<f32, BLOCK_M, BLOCK_N, kAccumulator> total;
  for (int depth = 0; depth < k; depth += BLOCK_K) {
    store(a_tile, next_a);
    store(b_tile, next_b);
    next_a = load<BLOCK_M, BLOCK_K, kFetched>(a_rows.at(0, depth + BLOCK_K));
    next_b = load<BLOCK_N, BLOCK_K, kFetched>(b_rows.at(0, depth + BLOCK_K));
    barrier();
    total = mma(a_tile, b_tile.transposed(), total);
    barrier();
  }
  store(tensor(c, m, n).at(top, left), total);
}

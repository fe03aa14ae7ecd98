// c = a * transpose(b) on any target, in two stages. Half of the waves move data while the other half multiply.
#include <wavecast/wave.h>

using namespace wave;

constexpr int kWaves = WAVES_M * WAVES_N;
constexpr auto kAccumulator = mma_layout<f16>({WAVES_M, WAVES_N});
constexpr auto kFetched = coalesced(kWaves, BLOCK_K, 8);

WAVECAST_KERNEL(kWaves) gemm_pipelined(const f16* a, const f16* b, f32* c, int m, int n, int k) {
  __shared__ LdsRing<f16, 2, BLOCK_M, BLOCK_K, conflict_free<f16>(BLOCK_K)> a_ring;
  __shared__ LdsRing<f16, 2, BLOCK_N, BLOCK_K, conflict_free<f16>(BLOCK_K)> b_ring;
  k = multiple_of<K_MULTIPLE>(k);
  const int top = workgroup_id(0) * BLOCK_M, left = workgroup_id(1) * BLOCK_N;

  Tile<f16, BLOCK_M, BLOCK_K, kFetched> next_a;
  Tile<f16, BLOCK_N, BLOCK_K, kFetched> next_b;
  const auto fetch = [&](int step) {
    next_a = load<BLOCK_M, BLOCK_K, kFetched>(tensor(a, m, k).at(top, step * BLOCK_K));
    next_b = load<BLOCK_N, BLOCK_K, kFetched>(tensor(b, n, k).at(left, step * BLOCK_K));
  };
  const auto publish_and_fetch = [&](int step) {
    store(a_ring[step % 2], next_a);
    store(b_ring[step % 2], next_b);
    fetch(step + 1);
  };
  fetch(0);
  publish_and_fetch(0);
  barrier();

  Tile<f16, BLOCK_M, BLOCK_K, operand_a<f16>(kAccumulator)> lhs;
  Tile<f16, BLOCK_K, BLOCK_N, operand_b<f16>(kAccumulator)> rhs;
  Tile<f32, BLOCK_M, BLOCK_N, kAccumulator> total;
  const auto move = [&](int step) {
    lhs = load<lhs.kLayout>(a_ring[step % 2]);
    rhs = load<rhs.kLayout>(b_ring[step % 2].transposed());
    publish_and_fetch(step + 1);
  };
  const auto multiply = [&](int) { total = mma(lhs, rhs, total); };
  pipeline<kWaves>(cdiv(k, BLOCK_K), stage<LOAD_PRIORITY>(move), stage<COMPUTE_PRIORITY>(multiply));
  store(tensor(c, m, n).at(top, left), total);
}

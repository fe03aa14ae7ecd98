// c = a * transpose(b), with tiles loaded straight into a ring of swizzled LDS buffers.
#include <wavecast/wave.h>

using namespace wave;

constexpr int kWaves = WAVES_M * WAVES_N;
constexpr auto kAccumulator = mma_layout<f16>({WAVES_M, WAVES_N});
static_assert(STAGES >= 2, "STAGES must be at least 2");

WAVECAST_KERNEL(kWaves) gemm_async(const f16* a, const f16* b, f32* c, int m, int n, int k) {
  __shared__ LdsRing<f16, STAGES, BLOCK_M, BLOCK_K, conflict_free<f16>(BLOCK_K)> a_ring;
  __shared__ LdsRing<f16, STAGES, BLOCK_N, BLOCK_K, conflict_free<f16>(BLOCK_K)> b_ring;
  k = multiple_of<K_MULTIPLE>(k);
  const int top = workgroup_id(0) * BLOCK_M, left = workgroup_id(1) * BLOCK_N;

  const auto fetch = [&](int slot, int depth) {
    return async::commit(async::copy<kWaves>(a_ring[slot], tensor(a, m, k).at(top, depth)),
                         async::copy<kWaves>(b_ring[slot], tensor(b, n, k).at(left, depth)));
  };
  auto tiles = fetch(0, 0);
  for (int slot = 1; slot < STAGES - 1; ++slot) tiles = fetch(slot, slot * BLOCK_K);

  Tile<f32, BLOCK_M, BLOCK_N, kAccumulator> total;
  PhaseCounter<STAGES> ring;
  for (int depth = 0, spare = STAGES - 1; depth < k; depth += BLOCK_K, spare = ring.slot, ring.advance()) {
    async::wait_group<STAGES - 2>(tiles);
    barrier();  // this slot has landed, and the last one has been read
    tiles = fetch(spare, depth + (STAGES - 1) * BLOCK_K);
    total = mma(a_ring[ring.slot], b_ring[ring.slot].transposed(), total);
  }
  async::wait_group<0>(tiles);
  store(tensor(c, m, n).at(top, left), total);
}

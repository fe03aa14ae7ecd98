// c = a * transpose(b). Producer waves only start copies and consumer waves only multiply; mbarriers pass each slot of
// the ring back and forth, so no wave waits for the whole workgroup.
#include <wavecast/wave.h>

using namespace wave;

constexpr int kConsumers = WAVES_M * WAVES_N;
constexpr auto kAccumulator = mma_layout<f16>({WAVES_M, WAVES_N});

WAVECAST_KERNEL(kConsumers + PRODUCERS) gemm_specialized(const f16* a, const f16* b, f32* c, int m, int n, int k) {
  __shared__ LdsRing<f16, STAGES, BLOCK_M, BLOCK_K, PaddedRows{PAD}> a_ring;
  __shared__ LdsRing<f16, STAGES, BLOCK_N, BLOCK_K, PaddedRows{PAD}> b_ring;
  __shared__ Mbarrier filled[STAGES], emptied[STAGES];
  for (int slot = 0; slot < STAGES; ++slot) {
    filled[slot].init(PRODUCERS);
    emptied[slot].init(kConsumers);
  }
  barrier();
  const int top = workgroup_id(0) * BLOCK_M, left = workgroup_id(1) * BLOCK_N;

  const auto produce = [&] {
    const auto a_tiles = tdm::descriptor<PRODUCERS>(tensor(a, m, k));
    const auto b_tiles = tdm::descriptor<PRODUCERS>(tensor(b, n, k));
    PhaseCounter<STAGES> ring;
    for (int depth = 0; depth < k; depth += BLOCK_K, ring.advance()) {
      emptied[ring.slot].wait(ring.previous_phase());
      tdm::load(a_ring[ring.slot], a_tiles.at(top, depth));
      tdm::load(b_ring[ring.slot], b_tiles.at(left, depth), filled[ring.slot]);
    }
    tdm::wait<0>();
  };
  const auto consume = [&] {
    Tile<f32, BLOCK_M, BLOCK_N, kAccumulator> total;
    PhaseCounter<STAGES> ring;
    for (int depth = 0; depth < k; depth += BLOCK_K, ring.advance()) {
      filled[ring.slot].wait(ring.phase);
      total = mma(a_ring[ring.slot], b_ring[ring.slot].transposed(), total);
      emptied[ring.slot].arrive();
    }
    store(tensor(c, m, n).at(top, left), total);
  };
  specialize(role<kConsumers>(consume), role<PRODUCERS>(produce));
}

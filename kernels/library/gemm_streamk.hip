// c = a * transpose(b) by Stream-K: the steps of all tiles form one list, of which each workgroup takes an equal span.
// A workgroup whose span ends inside a tile leaves its sum in `partials` for the one that ends the tile.
#include <wavecast/wave.h>

using namespace wave;

constexpr int kWaves = WAVES_M * WAVES_N;
constexpr auto kAccumulator = mma_layout<f16>({WAVES_M, WAVES_N});

WAVECAST_KERNEL(kWaves)
gemm_streamk(const f16* a, const f16* b, f32* c, f32* partials, int* published, int m, int n, int k) {
  __shared__ LdsRing<f16, STAGES, BLOCK_M, BLOCK_K, PaddedRows{PAD}> a_ring;
  __shared__ LdsRing<f16, STAGES, BLOCK_N, BLOCK_K, PaddedRows{PAD}> b_ring;
  const auto a_tiles = tdm::descriptor<kWaves>(tensor(a, m, k)), b_tiles = tdm::descriptor<kWaves>(tensor(b, n, k));
  const int self = workgroup_id(), steps_per_tile = cdiv(k, BLOCK_K), tiles_down = cdiv(m, BLOCK_M);
  const int steps = tiles_down * cdiv(n, BLOCK_N) * steps_per_tile;
  const int share = steps / workgroup_count(), longer_spans = steps % workgroup_count();
  const auto span_start = [&](int workgroup) { return workgroup * share + min(workgroup, longer_spans); };
  const auto partial_of = [&](int workgroup) {
    return tensor(partials + int64_t{workgroup} * BLOCK_M * BLOCK_N, BLOCK_M, BLOCK_N);
  };

  // Last tile first: a workgroup publishes before it waits, and waits only for workgroups that started before it.
  for (int end = span_start(self + 1); end > span_start(self);) {
    const int tile = (end - 1) / steps_per_tile, tile_start = tile * steps_per_tile;
    const int begin = max(tile_start, span_start(self));
    const int top = tile % tiles_down * BLOCK_M, left = tile / tiles_down * BLOCK_N;
    const auto fetch = [&](int slot, int step) {
      tdm::load(a_ring[slot], a_tiles.at(top, (step - tile_start) * BLOCK_K), step < end);
      tdm::load(b_ring[slot], b_tiles.at(left, (step - tile_start) * BLOCK_K), step < end);
    };
#pragma nounroll  // or each slot's descriptors would be kept in scalar registers throughout
    for (int slot = 0; slot < STAGES; ++slot) fetch(slot, begin + slot);

    Tile<f32, BLOCK_M, BLOCK_N, kAccumulator> total;
    PhaseCounter<STAGES> ring;
    for (int step = begin; step < end; ++step, ring.advance()) {
      tdm::wait<2 * (STAGES - 1)>();
      barrier();
      total = mma(a_ring[ring.slot], b_ring[ring.slot].transposed(), total);
      barrier();
      fetch(ring.slot, step + STAGES);
    }

    if (end < tile_start + steps_per_tile) {
      store(partial_of(self), total);
      arrive(published + self);
    } else {
      for (int other = self - 1; span_start(other + 1) > tile_start; --other) {
        await(published + other, 1);
        total += load<BLOCK_M, BLOCK_N, kAccumulator>(partial_of(other));
      }
      store(tensor(c, m, n).at(top, left), total);
    }
    end = begin;
  }
}

// c = a * transpose(b) in MXFP4, with b and both scales shuffled beforehand into the order in which lanes read them.
// Each is copied as rows of 16 matrix rows, then seen in its true shape. Workgroups along z split k and add to c.
#include <wavecast/wave.h>

using namespace wave;

constexpr int kWaves = WAVES_M * WAVES_N, kGroup = 16, kBlocks = BLOCK_K / kScaleBlock;
constexpr auto kAccumulator = mma_layout<fp4>({WAVES_M, WAVES_N});
constexpr Tiled kShuffledWeights{{kGroup, 32}}, kShuffledScales{{kGroup, 4}};
static_assert(BLOCK_K >= 128 && (BLOCK_K & (BLOCK_K - 1)) == 0, "BLOCK_K must be a power of two from 128 up");

template <class Element>
__device__ auto shuffled(const Element* data, int rows, int columns) {
  return tdm::descriptor<kWaves>(tensor(data, cdiv(rows, kGroup), kGroup * columns));
}

WAVECAST_KERNEL(kWaves)
gemm_mxfp4_preshuffled(const fp4* a, const e8m0* a_scales, const fp4* b, const e8m0* b_scales, f32* c, int m, int n,
                       int k) {
  __shared__ LdsRing<fp4, STAGES, BLOCK_M, BLOCK_K, PaddedRows{64}> a_ring;
  __shared__ LdsRing<fp4, STAGES, BLOCK_N / kGroup, kGroup * BLOCK_K> b_ring;
  __shared__ LdsRing<e8m0, STAGES, BLOCK_M / kGroup, kGroup * kBlocks> a_scale_ring;
  __shared__ LdsRing<e8m0, STAGES, BLOCK_N / kGroup, kGroup * kBlocks> b_scale_ring;
  const int top = workgroup_id(0) * BLOCK_M, left = workgroup_id(1) * BLOCK_N;
  const int span = cdiv(cdiv(k, BLOCK_K), SPLIT_K) * BLOCK_K, begin = workgroup_id(2) * span,
            end = min(begin + span, k);

  const auto fetch = [&](int slot, int depth) {
    const bool active = depth < end;
    const int blocks = k / kScaleBlock, scale_column = depth / kScaleBlock * kGroup;
    tdm::load(a_ring[slot], tdm::descriptor<kWaves>(tensor(a, m, k)).at(top, depth), active);
    tdm::load(b_ring[slot], shuffled(b, n, k).at(left / kGroup, depth * kGroup), active);
    tdm::load(a_scale_ring[slot], shuffled(a_scales, m, blocks).at(top / kGroup, scale_column), active);
    tdm::load(b_scale_ring[slot], shuffled(b_scales, n, blocks).at(left / kGroup, scale_column), active);
  };
  for (int slot = 0; slot < STAGES; ++slot) fetch(slot, begin + slot * BLOCK_K);

  Tile<f32, BLOCK_M, BLOCK_N, kAccumulator> total;
  PhaseCounter<STAGES> ring;
  for (int depth = begin; depth < end; depth += BLOCK_K, ring.advance()) {
    tdm::wait<4 * (STAGES - 1)>();
    barrier();
    const auto weights = b_ring[ring.slot].reinterpret<fp4, BLOCK_N, BLOCK_K, kShuffledWeights>();
    const auto of_a = a_scale_ring[ring.slot].reinterpret<e8m0, BLOCK_M, kBlocks, kShuffledScales>();
    const auto of_b = b_scale_ring[ring.slot].reinterpret<e8m0, BLOCK_N, kBlocks, kShuffledScales>();
    total = mma_scaled(a_ring[ring.slot], load<scales_a(kAccumulator)>(of_a), weights.transposed(),
                       load<scales_b(kAccumulator)>(of_b), total);
    barrier();
    fetch(ring.slot, depth + STAGES * BLOCK_K);
  }
  if constexpr (SPLIT_K == 1) {
    store(tensor(c, m, n).at(top, left), total);
  } else {
    atomic_add(tensor(c, m, n).at(top, left), total);
  }
}

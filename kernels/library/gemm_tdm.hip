// c = a * b, with tiles that the tensor data mover brings into a ring of padded LDS buffers.
#include <wavecast/wave.h>

using namespace wave;

constexpr int kWaves = WAVES_M * WAVES_N;
constexpr auto kAccumulator = mma_layout<f16>({WAVES_M, WAVES_N});
constexpr int kSlice = kAccumulator.instruction[2];
static_assert(BLOCK_K > 0 && BLOCK_K % kSlice == 0, "BLOCK_K must be a multiple of 32");
// b is stored with k along its rows if it is transposed.
constexpr int kRowsOfB = TRANSPOSE_B ? BLOCK_N : BLOCK_K, kColumnsOfB = TRANSPOSE_B ? BLOCK_K : BLOCK_N;

WAVECAST_KERNEL(kWaves) gemm_tdm(const f16* a, const f16* b, f32* c, int m, int n, int k) {
  __shared__ LdsRing<f16, STAGES, BLOCK_M, BLOCK_K, PaddedRows{PAD}> a_ring;
  __shared__ LdsRing<f16, STAGES, kRowsOfB, kColumnsOfB, PaddedRows{PAD}> b_ring;
  const int top = workgroup_id(0) * BLOCK_M, left = workgroup_id(1) * BLOCK_N;
  const auto a_tiles = tdm::descriptor<kWaves>(tensor(a, m, k));
  const auto b_tiles = tdm::descriptor<kWaves>(TRANSPOSE_B ? tensor(b, n, k) : tensor(b, k, n));

  // Past the end it copies nothing but still counts, so one wait serves every step.
  const auto fetch = [&](int slot, int depth) {
    tdm::load(a_ring[slot], a_tiles.at(top, depth), depth < k);
    tdm::load(b_ring[slot], TRANSPOSE_B ? b_tiles.at(left, depth) : b_tiles.at(depth, left), depth < k);
  };
  for (int slot = 0; slot < STAGES; ++slot) fetch(slot, slot * BLOCK_K);

  // Each slice of a tile is multiplied while the next is read, also from one tile to the next. The first is zeros.
  Tile<f16, BLOCK_M, kSlice, operand_a<f16>(kAccumulator)> lhs;
  Tile<f16, kSlice, BLOCK_N, operand_b<f16>(kAccumulator)> rhs;
  Tile<f32, BLOCK_M, BLOCK_N, kAccumulator> total;
  PhaseCounter<STAGES> ring;
  for (int depth = 0; depth < k; depth += BLOCK_K, ring.advance()) {
    tdm::wait<2 * (STAGES - 1)>();
    barrier();  // every wave's share has landed
    const auto a_tile = a_ring[ring.slot];
    const auto b_tile = b_ring[ring.slot].transposed<TRANSPOSE_B != 0>();
    unrolled<BLOCK_K / kSlice>([&](int slice) {
      const auto next_lhs = load<lhs.kLayout>(a_tile.subview<BLOCK_M, kSlice>(0, slice));
      const auto next_rhs = load<rhs.kLayout>(b_tile.subview<kSlice, BLOCK_N>(slice, 0));
      in_order([&] { total = mma(lhs, rhs, total); });
      lhs = next_lhs;
      rhs = next_rhs;
    });
    barrier();  // every wave has read the slot
    fetch(ring.slot, depth + STAGES * BLOCK_K);
  }
  total = mma(lhs, rhs, total);
  store(tensor(c, m, n).at(top, left), total);
}

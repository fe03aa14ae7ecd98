// Flash attention on block-scaled inputs. q and k have scales along the head; v has them along the keys, which is the
// direction in which it is summed. The weights are rounded to fp8.
#include "online_softmax.h"

constexpr auto kProduct = mma_layout<fp8>({WAVES, 1});
constexpr int kHeadBlocks = HEAD_DIM / kScaleBlock, kKeyBlocks = BLOCK_N / kScaleBlock;

WAVECAST_KERNEL(WAVES)
attention_mxfp(const FORMAT* q, const e8m0* q_scales, const FORMAT* k, const e8m0* k_scales, const fp8* v,
               const e8m0* v_scales, f16* o, int queries, int keys) {
  __shared__ LdsRing<FORMAT, 2, BLOCK_N, HEAD_DIM, PaddedRows{256 / kBits<FORMAT>}> k_ring;
  __shared__ LdsRing<fp8, 2, BLOCK_N, HEAD_DIM, PaddedRows{16}> v_ring;
  const int top = workgroup_id(0) * BLOCK_M;
  const auto of_head = [](auto* data, int rows, int columns) {
    return tensor(advance(data, int64_t{workgroup_id(1)} * rows * columns), rows, columns);
  };
  const Visibility seen{top, queries, keys};
  const int end = seen.end_for(BLOCK_M - 1);
  const auto fetch = [&](int slot, int key) {
    tdm::load(k_ring[slot], tdm::descriptor<WAVES>(of_head(k, keys, HEAD_DIM)).at(key, 0), key < end);
    tdm::load(v_ring[slot], tdm::descriptor<WAVES>(of_head(v, keys, HEAD_DIM)).at(key, 0), key < end);
  };
  fetch(0, 0);
  const auto lhs = load<BLOCK_M, HEAD_DIM, operand_a<FORMAT>(kProduct)>(of_head(q, queries, HEAD_DIM).at(top, 0));
  const auto lhs_scales =
      load<BLOCK_M, kHeadBlocks, scales_a(kProduct)>(of_head(q_scales, queries, kHeadBlocks).at(top, 0));
  // Weights are at most 1; scaled up they use all of fp8's range.
  constexpr f32 kGain = 256;
  const Tile<e8m0, BLOCK_M, kKeyBlocks, scales_a(kProduct)> undo_gain(cast<e8m0>(1 / kGain));

  OnlineSoftmax<kProduct> softmax;
  for (int key = 0, slot = 0; key < end; key += BLOCK_N, slot ^= 1) {
    const auto of_k = load<BLOCK_N, kHeadBlocks, scales_b(kProduct)>(of_head(k_scales, keys, kHeadBlocks).at(key, 0));
    const auto of_v = load<HEAD_DIM, kKeyBlocks, scales_b(kProduct)>(
        of_head(v_scales, HEAD_DIM, cdiv(keys, kScaleBlock)).at(0, key / kScaleBlock));
    tdm::wait<0>();
    barrier();  // this slot has landed, and the other has been read
    fetch(slot ^ 1, key + BLOCK_N);
    const auto scores =
        mma_scaled(lhs, lhs_scales, k_ring[slot].transposed(), of_k, Tile<f32, BLOCK_M, BLOCK_N, kProduct>());
    const auto weights = cast<fp8>(softmax.weigh(scores, key, seen) * kGain);
    softmax.output = mma_scaled(convert_layout<operand_a<fp8>(kProduct, kChainedWidth)>(weights), undo_gain,
                                load<operand_b<fp8>(kProduct, kChainedWidth)>(v_ring[slot]), of_v, softmax.output);
  }
  store(of_head(o, queries, HEAD_DIM).at(top, 0), softmax.result());
}

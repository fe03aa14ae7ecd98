// Flash attention of one block of f16 queries over a range of keys, on any target.
#pragma once

#include "online_softmax.h"

// Each wave has whole rows, so the softmax needs no LDS and its weights are already an A operand.
constexpr auto kProduct = mma_layout<f16>({WAVES, 1});
constexpr auto kFetched = coalesced(WAVES, HEAD_DIM, 8);

// `q`, `k` and `v` are one head's.
__device__ auto attend(const f16* q, const f16* k, const f16* v, Visibility seen, int begin, int end) {
  __shared__ LdsTile<f16, BLOCK_N, HEAD_DIM, conflict_free<f16>(HEAD_DIM)> k_tile;
  __shared__ LdsTile<f16, BLOCK_N, HEAD_DIM, PaddedRows{16}> v_tile;
  const auto queries =
      load<BLOCK_M, HEAD_DIM, operand_a<f16>(kProduct)>(tensor(q, seen.queries, HEAD_DIM).at(seen.first_query, 0));
  end = min(end, seen.end_for(BLOCK_M - 1));
  const auto fetch = [&](const f16* data, int key) {
    return load<BLOCK_N, HEAD_DIM, kFetched>(tensor(data, max(end, 0), HEAD_DIM).at(key, 0));
  };

  OnlineSoftmax<kProduct> softmax;
  auto next_k = fetch(k, begin), next_v = fetch(v, begin);
  for (int key = begin; key < end; key += BLOCK_N) {
    store(k_tile, next_k);
    store(v_tile, next_v);
    next_k = fetch(k, key + BLOCK_N);
    next_v = fetch(v, key + BLOCK_N);
    barrier();
    const auto scores = mma(queries, k_tile.transposed(), Tile<f32, BLOCK_M, BLOCK_N, kProduct>());
    const auto weights =
        convert_layout<operand_a<f16>(kProduct, kChainedWidth)>(cast<f16>(softmax.weigh(scores, key, seen)));
    softmax.output = mma(weights, load<operand_b<f16>(kProduct, kChainedWidth)>(v_tile), softmax.output);
    barrier();
  }
  return softmax;
}

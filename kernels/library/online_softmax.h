// The running softmax of flash attention, for a workgroup's BLOCK_M queries.
#pragma once

#include <wavecast/wave.h>

using namespace wave;

// Under a causal mask the last query sees every key, and each earlier one sees one fewer.
struct Visibility {
  int first_query, queries, keys;

  // One past the last key that query `first_query + row` sees.
  __device__ auto end_for(const auto& row) const {
    return min(row + (CAUSAL ? first_query + 1 + keys - queries : keys), keys);
  }
};

template <auto kScores, auto kOutput = kScores>
struct OnlineSoftmax {
  // Finite, so that a row that has seen no key yet gives zeros and not NaN.
  Tile<f32, BLOCK_M, 1, kScores> largest{-0x1p100F}, sum;
  Tile<f32, BLOCK_M, HEAD_DIM, kOutput> output;

  // Takes the products of the queries with a block of keys. Rescales `output`, and returns the weights to add to it.
  __device__ auto weigh(Tile<f32, BLOCK_M, BLOCK_N, kScores> scores, int first_key, Visibility seen) {
    if (first_key + BLOCK_N > seen.end_for(0)) {
      const auto visible =
          column_indices<BLOCK_N, kScores>() < seen.end_for(row_indices<BLOCK_M, kScores>()) - first_key;
      scores = where(visible, scores, -kInfinity);
    }
    const f32 to_base_two = 1.44269504F / sqrtf(HEAD_DIM);
    const auto raised = max(largest, row_max(scores) * to_base_two), decay = exp2(largest - raised);
    const auto weights = exp2(scores * to_base_two - raised);
    largest = raised;
    sum = sum * decay + row_sum(weights);
    output *= decay;
    return weights;
  }

  __device__ auto result() const { return output * where(sum > 0, reciprocal(sum), 0.F); }
};

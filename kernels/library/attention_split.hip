// Attention for few queries and many keys: workgroups take segments of the keys, and a second launch merges them.
#include "flash.h"

// `partials` is [head][segment][query][HEAD_DIM]. `log_sums` has the base-two logarithm of each softmax's denominator.
WAVECAST_KERNEL(WAVES)
attend_segments(const f16* q, const f16* k, const f16* v, f32* partials, f32* log_sums, int queries, int keys) {
  const int top = workgroup_id(0) * BLOCK_M, segment = workgroup_id(2), segments = workgroup_count(2);
  const int64_t head = workgroup_id(1), of_keys = head * keys * HEAD_DIM, row = (head * segments + segment) * queries;
  const int span = cdiv(cdiv(keys, BLOCK_N), segments) * BLOCK_N;
  const auto softmax = attend(q + head * queries * HEAD_DIM, k + of_keys, v + of_keys, {top, queries, keys},
                              segment * span, (segment + 1) * span);
  store(tensor(partials + row * HEAD_DIM, queries, HEAD_DIM).at(top, 0), softmax.result());
  store(tensor(log_sums + row, queries, 1).at(top, 0), softmax.largest + log2(softmax.sum));
}

WAVECAST_KERNEL(WAVES) merge_segments(const f32* partials, const f32* log_sums, f16* o, int queries, int segments) {
  constexpr auto kRows = coalesced(WAVES, HEAD_DIM, 4);
  const int top = workgroup_id(0) * BLOCK_M;
  const int64_t head = workgroup_id(1);
  OnlineSoftmax<kRows> merged;
  for (int segment = 0; segment < segments; ++segment) {
    const int64_t row = (head * segments + segment) * queries;
    const auto log_sum = load<BLOCK_M, 1, kRows>(tensor(log_sums + row, queries, 1).at(top, 0));
    const auto partial =
        load<BLOCK_M, HEAD_DIM, kRows>(tensor(partials + row * HEAD_DIM, queries, HEAD_DIM).at(top, 0));
    const auto raised = max(merged.largest, log_sum), decay = exp2(merged.largest - raised),
               weight = exp2(log_sum - raised);
    merged.largest = raised;
    merged.sum = merged.sum * decay + weight;
    merged.output = merged.output * decay + partial * weight;
  }
  store(tensor(o + head * queries * HEAD_DIM, queries, HEAD_DIM).at(top, 0), merged.result());
}

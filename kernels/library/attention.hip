// o = softmax(q * transpose(k) / sqrt(HEAD_DIM)) * v for each head, without ever storing the scores.
#include "flash.h"

WAVECAST_KERNEL(WAVES) attention(const f16* q, const f16* k, const f16* v, f16* o, int queries, int keys) {
  const int top = workgroup_id(0) * BLOCK_M;
  const int64_t head = workgroup_id(1), of_queries = head * queries * HEAD_DIM, of_keys = head * keys * HEAD_DIM;
  const auto softmax = attend(q + of_queries, k + of_keys, v + of_keys, {top, queries, keys}, 0, keys);
  store(tensor(o + of_queries, queries, HEAD_DIM).at(top, 0), softmax.result());
}

// y = (x - mean) / sqrt(variance + epsilon) * weight + bias, one workgroup to a row.
#include "rows.h"

WAVECAST_KERNEL(WAVES)
layernorm(const DTYPE* x, const DTYPE* weight, const DTYPE* bias, DTYPE* y, int n, f32 epsilon) {
  const int row = workgroup_id();
  const Passes pass(n, [=](int left) { return Row(x, row, n).read(left); });
  Block sums, squares;
  pass([&](const Block& block, int) { sums += block; });
  const auto mean = row_sum(sums) / f32(n);
  pass([&](const Block& block, int left) { squares += within((block - mean) * (block - mean), left, n); });
  const auto scale = rsqrt(row_sum(squares) / f32(n) + epsilon);
  pass([&](const Block& block, int left) {
    Row(y, row, n).write(left, scale_and_shift((block - mean) * scale, weight, bias, left, n));
  });
}

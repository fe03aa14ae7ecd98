// sum = x + residual, and y = the RMS norm of that sum before it is rounded.
#include "rows.h"

WAVECAST_KERNEL(WAVES)
add_rmsnorm(const DTYPE* x, const DTYPE* residual, const DTYPE* weight, DTYPE* sum, DTYPE* y, int n, f32 epsilon) {
  const int row = workgroup_id();
  const Passes pass(n, [=](int left) { return Row(x, row, n).read(left) + Row(residual, row, n).read(left); });
  pass([&](const Block& block, int left) { Row(sum, row, n).write(left, block); });
  normalize_rms(pass, weight, Row(y, row, n), n, epsilon);
}

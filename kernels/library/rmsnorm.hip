// y = x / sqrt(mean(x * x) + epsilon) * weight, one workgroup to a row.
#include "rows.h"

WAVECAST_KERNEL(WAVES) rmsnorm(const DTYPE* x, const DTYPE* weight, DTYPE* y, int n, f32 epsilon) {
  const int row = workgroup_id();
  const Passes pass(n, [=](int left) { return Row(x, row, n).read(left); });
  normalize_rms(pass, weight, Row(y, row, n), n, epsilon);
}

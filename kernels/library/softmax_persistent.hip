// The softmax of each row, by as many workgroups as the chip holds at once.
#include "rows.h"

WAVECAST_KERNEL(WAVES) softmax_persistent(const DTYPE* x, DTYPE* y, int m, int n) {
  for (int row = workgroup_id(); row < m; row += workgroup_count()) softmax_row(x, y, row, n);
}

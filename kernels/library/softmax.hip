// The softmax of each row, one workgroup to a row.
#include "rows.h"

WAVECAST_KERNEL(WAVES) softmax(const DTYPE* x, DTYPE* y, int n) { softmax_row(x, y, workgroup_id(), n); }

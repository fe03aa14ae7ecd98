// y = silu(gate) * up
#include "rows.h"

WAVECAST_KERNEL(WAVES) silu_mul(const DTYPE* x, DTYPE* y, int n) {
  gated(x, y, n, [](const Block& gate) { return gate * sigmoid(gate); });
}

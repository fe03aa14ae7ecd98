// sums[i] is the sum of row i of x. A workgroup takes 16 rows of up to COLUMNS elements.
#include <wavecast/wave.h>
using namespace wave;

constexpr int kRows = 16;
constexpr auto kLayout = coalesced(4, COLUMNS, 4);

WAVECAST_KERNEL(4) row_sums(const f32* x, f32* sums, int rows, int columns) {
  const int top = workgroup_id() * kRows;
  const auto tile = load<kRows, COLUMNS, kLayout>(tensor(x, rows, columns).at(top, 0));
  store(tensor(sums, rows, 1).at(top, 0), row_sum(tile));
}

// A layer norm for rows too long for one workgroup, in three launches.
#include "rows.h"

// The mean of each block of a row, and its sum of squares about that mean.
WAVECAST_KERNEL(WAVES) measure_blocks(const DTYPE* x, f32* block_means, f32* block_squares, int n) {
  const int row = workgroup_id(0), index = workgroup_id(1), left = index * BLOCK;
  const auto place_in = [&](f32* data) { return tensor(data, row + 1, cdiv(n, BLOCK)).at(row, index); };
  const Block block = Row(x, row, n).read(left);
  const auto mean = row_sum(block) / f32(min(BLOCK, n - left));
  store(place_in(block_means), mean);
  store(place_in(block_squares), row_sum(within((block - mean) * (block - mean), left, n)));
}

// Each row's mean and 1 / sqrt(variance + epsilon), from those of its blocks.
WAVECAST_KERNEL(1)
combine_blocks(const f32* block_means, const f32* block_squares, f32* means, f32* scales, int n, f32 epsilon) {
  constexpr auto kLanes = coalesced(1, kWaveSize, 1);
  const int row = workgroup_id(), blocks = cdiv(n, BLOCK);
  const auto read = [&](const f32* data, int first) {
    return load<1, kWaveSize, kLanes>(tensor(data, row + 1, blocks).at(row, first));
  };
  const auto lengths = [&](int first) {
    return cast<f32>(min(max(n - (first + column_indices<kWaveSize, kLanes>()) * BLOCK, 0), BLOCK));
  };
  Tile<f32, 1, kWaveSize, kLanes> sums, squares;
  for (int first = 0; first < blocks; first += kWaveSize) sums += read(block_means, first) * lengths(first);
  const auto mean = row_sum(sums) / f32(n);
  for (int first = 0; first < blocks; first += kWaveSize) {
    const auto gap = read(block_means, first) - mean;
    squares += read(block_squares, first) + gap * gap * lengths(first);
  }
  store(tensor(means + row, 1, 1), mean);
  store(tensor(scales + row, 1, 1), rsqrt(row_sum(squares) / f32(n) + epsilon));
}

WAVECAST_KERNEL(WAVES)
normalize_blocks(const DTYPE* x, const DTYPE* weight, const DTYPE* bias, const f32* means, const f32* scales, DTYPE* y,
                 int n) {
  const int row = workgroup_id(0), left = workgroup_id(1) * BLOCK;
  const Block normal = (Row(x, row, n).read(left) - means[row]) * scales[row];
  Row(y, row, n).write(left, scale_and_shift(normal, weight, bias, left, n));
}

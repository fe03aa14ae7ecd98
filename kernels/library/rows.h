// What the kernels that work row by row share. They compute in f32 on blocks of BLOCK columns.
#pragma once

#include <wavecast/wave.h>

using namespace wave;

constexpr auto kLayout = coalesced(WAVES, BLOCK, 16 / sizeof(DTYPE));
using Block = Tile<f32, 1, BLOCK, kLayout>;

// One row of a matrix with `n` columns.
template <class Element>
struct Row {
  Tensor<Element> elements;

  __device__ Row(Element* matrix, int index, int n)
      : elements(tensor(matrix + int64_t{index} * n, 1, multiple_of<N_MULTIPLE>(n))) {}

  __device__ Block read(int left, f32 beyond_the_end = 0) const {
    return cast<f32>(load<1, BLOCK, kLayout>(elements.at(0, left), cast<DTYPE>(beyond_the_end)));
  }
  __device__ void write(int left, const Block& block) const { store(elements.at(0, left), block); }
};

// Makes passes over the blocks that `read(left)` gives. The first stays in registers, so a row that fits is read once.
template <class Read>
class Passes {
 public:
  __device__ Passes(int n, Read read) : n_(n), read_(read), first_(read(0)) {}

  // visit(block, left)
  __device__ void operator()(const auto& visit) const {
    visit(first_, 0);
    for (int left = BLOCK; left < n_; left += BLOCK) visit(read_(left), left);
  }

 private:
  int n_;
  Read read_;
  Block first_;
};

// The block, with zeros from column `n` on.
__device__ Block within(const Block& block, int left, int n) {
  return where(column_indices<BLOCK, kLayout>() < n - left, block, 0.F);
}

__device__ void softmax_row(const DTYPE* x, DTYPE* y, int row, int n) {
  const Passes pass(n, [=](int left) { return Row(x, row, n).read(left, -kInfinity); });
  Block largest(-kInfinity), sums;
  pass([&](const Block& block, int) { largest = max(largest, block); });
  const auto shift = row_max(largest);
  pass([&](const Block& block, int) { sums += exp(block - shift); });
  const auto scale = reciprocal(row_sum(sums));
  pass([&](const Block& block, int left) { Row(y, row, n).write(left, exp(block - shift) * scale); });
}

// Scales a row to a root mean square of one, and by `weight`.
__device__ void normalize_rms(const auto& pass, const DTYPE* weight, Row<DTYPE> y, int n, f32 epsilon) {
  Block squares;
  pass([&](const Block& block, int) { squares += block * block; });
  const auto scale = rsqrt(row_sum(squares) / f32(n) + epsilon);
  pass([&](const Block& block, int left) { y.write(left, block * scale * Row(weight, 0, n).read(left)); });
}

// The last step of a layer norm.
__device__ Block scale_and_shift(const Block& normal, const DTYPE* weight, const DTYPE* bias, int left, int n) {
  return normal * Row(weight, 0, n).read(left) + Row(bias, 0, n).read(left);
}

// y = activation(gate) * up, where a row of x is the gate followed by up.
__device__ void gated(const DTYPE* x, DTYPE* y, int n, const auto& activation) {
  const int row = workgroup_id(0), left = workgroup_id(1) * BLOCK;
  Row(y, row, n).write(left, activation(Row(x, 2 * row, n).read(left)) * Row(x, 2 * row + 1, n).read(left));
}

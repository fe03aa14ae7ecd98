// The small GEMM at the heart of a matrix instruction. It works on values that are still in register order.
#pragma once

#include <vector>

namespace wavecast {

// Element (row, position) of an input is at row_offset[row] + depth_offset[position].
struct PanelIndex {
  std::vector<int> row_offset, depth_offset;
};

// Rows of both inputs, and columns of the output, must lie side by side in runs of 16.
struct PanelProduct {
  const float* a;
  const float* b;
  const float* start;   // what the sums begin from, or null for zero
  const float* addend;  // what is added to the finished sums, or null
  float* out;
  const PanelIndex* a_index;
  const PanelIndex* b_index;
  const int* out_row_offset;
};

void multiply_panels(const PanelProduct& product);

}  // namespace wavecast

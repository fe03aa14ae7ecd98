// Shapes, and the numbering of a tile's elements that linear maps work on.
#pragma once

#include <initializer_list>

#include "isa/layout/linear_map.h"

namespace wavecast::layout {

// One number per dimension, outermost first.
struct Dims {
  static constexpr int kCapacity = 5;

  int rank = 0;
  int values[kCapacity] = {};

  constexpr Dims() = default;
  constexpr Dims(std::initializer_list<int> list) {
    for (const int value : list) push(value);
  }

  constexpr void push(int value) { values[rank++] = value; }
  constexpr int operator[](int dim) const { return values[dim]; }
  constexpr bool operator==(const Dims&) const = default;

  [[nodiscard]] constexpr bool all_powers_of_two() const {
    for (int dim = 0; dim < rank; ++dim) {
      if (!is_power_of_two(values[dim])) return false;
    }
    return true;
  }
};

// An order lists dimensions from the fastest to the slowest. An empty one stands for row-major.
constexpr Dims order_or_row_major(const Dims& order, int rank) {
  if (order.rank != 0) return order;
  Dims row_major;
  for (int dim = rank - 1; dim >= 0; --dim) row_major.push(dim);
  return row_major;
}

constexpr bool is_order(const Dims& order, int rank) {
  unsigned seen = 0;
  for (int i = 0; i < order.rank; ++i) seen |= order[i] >= 0 && order[i] < rank ? 1U << order[i] : 0;
  return order.rank == rank && seen + 1 == 1U << rank;
}

// Bases written as coordinates, such as {{0, 1}, {1, 0}}. Packed, because layouts are template arguments.
struct Points {
  static constexpr int kCapacity = 24;

  int size = 0;
  int rank = 0;  // -1 if the points disagree, or do not fit
  uint64_t packed[kCapacity] = {};

  constexpr Points() = default;
  constexpr Points(std::initializer_list<Dims> list) {
    for (const Dims& point : list) push(point);
  }

  constexpr void push(const Dims& point) {
    rank = size < kCapacity && (size == 0 || rank == point.rank) ? point.rank : -1;
    for (int dim = 0; dim < rank; ++dim) {
      if (point[dim] < 0 || point[dim] >> field_bits() != 0) rank = -1;
    }
    if (rank < 0) return;
    for (int dim = 0; dim < rank; ++dim) packed[size] |= static_cast<uint64_t>(point[dim]) << (field_bits() * dim);
    ++size;
  }
  [[nodiscard]] constexpr int coordinate(int index, int dim) const {
    return static_cast<int>(packed[index] >> (field_bits() * dim) & ((1U << field_bits()) - 1));
  }
  [[nodiscard]] constexpr bool has_rank(int wanted) const { return rank == wanted || (rank == 0 && size == 0); }

 private:
  [[nodiscard]] constexpr int field_bits() const { return rank <= 3 ? 20 : 12; }
};

// An element's number is its coordinates side by side, the last one in the low bits. An extent that is no power of
// two takes the bits of the next one up; the numbers beyond it name no element.
struct Shape : Dims {
  static constexpr int kMostBits = 24;

  using Dims::Dims;
  constexpr explicit Shape(const Dims& extents) : Dims(extents) {}

  [[nodiscard]] constexpr int bits(int dim) const { return index_bits(values[dim]); }
  [[nodiscard]] constexpr int shift(int dim) const {
    int below = 0;
    for (int inner = dim + 1; inner < rank; ++inner) below += bits(inner);
    return below;
  }
  [[nodiscard]] constexpr int total_bits() const { return shift(-1); }
  [[nodiscard]] constexpr uint32_t mask(int dim) const { return ((1U << bits(dim)) - 1) << shift(dim); }

  // The element at `coordinate` along one dimension. It wraps, which is how a small tile is replicated.
  [[nodiscard]] constexpr uint32_t along(int dim, uint64_t coordinate) const {
    return static_cast<uint32_t>(coordinate << shift(dim)) & mask(dim);
  }
  [[nodiscard]] constexpr int coordinate(uint32_t element, int dim) const {
    return static_cast<int>((element & mask(dim)) >> shift(dim));
  }
  [[nodiscard]] constexpr bool contains(uint32_t element) const {
    for (int dim = 0; dim < rank; ++dim) {
      if (coordinate(element, dim) >= values[dim]) return false;
    }
    return true;
  }

  [[nodiscard]] constexpr LinearMap elements(const Points& points) const {
    LinearMap map;
    for (int i = 0; i < points.size; ++i) {
      uint32_t element = 0;
      for (int dim = 0; dim < rank; ++dim) element |= along(dim, points.coordinate(i, dim));
      map.push(element);
    }
    return map;
  }

  [[nodiscard]] constexpr const char* problem() const {
    for (int dim = 0; dim < rank; ++dim) {
      if (values[dim] < 1) return "every extent of a tile must be at least 1";
    }
    if (rank == 0) return "a tile needs at least one dimension";
    return total_bits() > kMostBits ? "the tile has more than 2^24 elements" : nullptr;
  }
};

// From the element numbers of one shape to those of another of the same rank; `swap` exchanges the last two dimensions.
constexpr LinearMap renumber(const Shape& from, const Shape& to, bool swap = false) {
  LinearMap map;
  for (int dim = from.rank - 1; dim >= 0; --dim) {
    const int target = swap && dim >= from.rank - 2 ? 2 * from.rank - 3 - dim : dim;
    for (int bit = 0; bit < from.bits(dim); ++bit) map.push(to.along(target, uint64_t{1} << bit));
  }
  return map;
}

}  // namespace wavecast::layout

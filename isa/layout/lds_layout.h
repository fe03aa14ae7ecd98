// Where each element of a tile lies in LDS. As with registers, `description.on(shape)` gives the linear form.
#pragma once

#include "isa/layout/shape.h"

namespace wavecast::layout {

// `amount` unused elements after every `interval`.
struct Padding {
  int interval = 1, amount = 0;

  [[nodiscard]] constexpr uint32_t before(uint32_t offset) const { return offset / interval * amount; }
};

// An element has an offset, which is linear; padding and partitions then turn the offset into a position.
// Both count elements.
struct LdsLayout {
  static constexpr int kMostPaddings = 4;

  Shape shape;
  LinearMap element;       // of each offset
  int partition_bits = 0;  // the top bits of an offset choose the partition
  int padding_count = 0;
  Padding paddings[kMostPaddings] = {};
  const char* problem = nullptr;

  [[nodiscard]] constexpr LinearMap offset() const { return invert(element); }
  [[nodiscard]] constexpr int bits_in_partition() const { return element.size - partition_bits; }

  // Additive over offsets that share no bits, which lets a kernel keep most of it in an instruction's constant.
  [[nodiscard]] constexpr uint32_t position(uint32_t at, uint32_t partition_stride = 0) const {
    const uint32_t inside = at & ((1U << bits_in_partition()) - 1);
    return inside + (at >> bits_in_partition()) * partition_stride + paddings[0].before(inside) +
           paddings[1].before(inside) + paddings[2].before(inside) + paddings[3].before(inside);
  }

  // The elements that one partition takes, padding included. Only the slowest dimension is not rounded up to a power
  // of two.
  [[nodiscard]] constexpr int64_t partition_size() const {
    int64_t used = int64_t{1} << bits_in_partition();
    for (int dim = 0; dim < shape.rank && partition_bits == 0; ++dim) {
      const int below = element.size - shape.bits(dim);
      if (below < element.size && element.masked(shape.mask(dim)) == slowest(dim, below)) {
        used = int64_t{shape[dim]} << below;
      }
    }
    int64_t size = used;
    for (const Padding& padding : paddings) size += used / padding.interval * padding.amount;
    return size;
  }

  constexpr void pad(const Padding& padding) {
    if (!is_power_of_two(padding.interval)) problem = "a padding interval must be a power of two";
    if (padding.amount < 0) problem = "a padding cannot be negative";
    if (padding_count == kMostPaddings) problem = "a layout can have four paddings at most";
    if (problem == nullptr && padding.amount != 0) paddings[padding_count++] = padding;
  }

 private:
  [[nodiscard]] constexpr LinearMap slowest(int dim, int below) const {
    LinearMap map;
    for (int bit = 0; bit < element.size; ++bit) map.push(bit < below ? 0 : shape.along(dim, 1U << (bit - below)));
    return map;
  }
};

constexpr LdsLayout no_lds_layout(const char* problem) { return {.problem = problem}; }

// No padding and no swizzle; row-major unless `order` says otherwise.
struct Dense {
  Dims order = {};

  [[nodiscard]] constexpr LdsLayout on(const Shape& shape) const {
    const Dims fastest = order_or_row_major(order, shape.rank);
    if (!is_order(fastest, shape.rank)) return no_lds_layout("an order must name each dimension once");
    LdsLayout layout{.shape = shape};
    for (int i = 0; i < shape.rank; ++i) {
      for (int bit = 0; bit < shape.bits(fastest[i]); ++bit) layout.element.push(shape.along(fastest[i], 1U << bit));
    }
    return layout;
  }
};

// Rows are cut into runs of `vec`, and run i of row r moves to i ^ (r / per_phase % max_phase).
struct Swizzled {
  int vec, per_phase, max_phase;
  Dims order = {};

  [[nodiscard]] constexpr LdsLayout on(const Shape& shape) const {
    if (!Dims{vec, per_phase, max_phase}.all_powers_of_two()) {
      return no_lds_layout("vec, per_phase and max_phase must be powers of two");
    }
    LdsLayout layout = Dense{order}.on(shape);
    if (layout.problem != nullptr || shape.rank < 2) return layout;
    const Dims fastest = order_or_row_major(order, shape.rank);
    for (int bit = 0; bit < shape.bits(fastest[1]); ++bit) {
      const uint64_t phase = (1 << bit) / per_phase % max_phase;
      layout.element.bases[shape.bits(fastest[0]) + bit] ^= shape.along(fastest[0], phase * vec);
    }
    return layout;
  }
};

// The element at each power-of-two offset.
struct LdsLinear {
  Points offsets;

  [[nodiscard]] constexpr LdsLayout on(const Shape& shape) const {
    if (!offsets.has_rank(shape.rank)) return no_lds_layout("each basis needs one coordinate per dimension");
    const LinearMap element = shape.elements(offsets);
    if (element.size != shape.total_bits() || Elimination(element).rank() != element.size) {
      return no_lds_layout("the offset bases must give each element of the tile exactly one place");
    }
    return {.shape = shape, .element = element};
  }
};

// Row-major blocks, one after another in row-major order: the form of preshuffled weights and scales.
struct Tiled {
  Dims block;

  [[nodiscard]] constexpr LdsLayout on(const Shape& shape) const {
    if (block.rank != shape.rank || !block.all_powers_of_two()) {
      return no_lds_layout("a block needs a power of two per dimension");
    }
    LinearMap inside, outside;
    for (int dim = shape.rank - 1; dim >= 0; --dim) {
      for (int bit = 0; bit < shape.bits(dim); ++bit) {
        (1 << bit < block[dim] ? inside : outside).push(shape.along(dim, 1U << bit));
      }
    }
    return {.shape = shape, .element = concatenate(inside, outside)};
  }
};

// `inner` with `amount` unused elements after every `interval`. Nest it for several paddings.
template <class Inner = Dense>
struct Padded {
  int interval, amount;
  Inner inner = {};

  [[nodiscard]] constexpr LdsLayout on(const Shape& shape) const {
    LdsLayout layout = inner.on(shape);
    layout.pad({interval, amount});
    return layout;
  }
};
Padded(int, int) -> Padded<>;
template <class Inner>
Padded(int, int, Inner) -> Padded<Inner>;

// Row-major, with `amount` unused elements after each row.
struct PaddedRows {
  int amount;

  [[nodiscard]] constexpr LdsLayout on(const Shape& shape) const {
    return Padded<>{1 << shape.bits(shape.rank - 1), amount}.on(shape);
  }
};

// The tile is cut along `dim` into partitions * groups pieces, each laid out as `inner`. Piece i goes to LDS partition
// i % partitions, so that waves that read different pieces do not compete.
template <class Inner>
struct Partitioned {
  int partitions, groups, dim;
  Inner inner;

  [[nodiscard]] constexpr LdsLayout on(const Shape& shape) const {
    if (!Dims{partitions, groups}.all_powers_of_two()) {
      return no_lds_layout("the numbers of partitions and groups must be powers of two");
    }
    if (dim < 0 || dim >= shape.rank) return no_lds_layout("the partitioned dimension is not one of the tile's");
    if (!is_power_of_two(shape[dim]) || shape[dim] < int64_t{partitions} * groups) {
      return no_lds_layout("the partitioned extent must be a power of two, and at least partitions * groups");
    }
    Shape piece = shape;
    piece.values[dim] /= partitions * groups;
    LdsLayout layout = inner.on(piece);
    if (layout.partition_bits != 0) return no_lds_layout("partitioned layouts cannot be nested");
    layout.shape = shape;
    layout.element = compose(renumber(piece, shape), layout.element);
    for (int step = partitions; step < partitions * groups; step *= 2) layout.element.push(pieces(shape, piece, step));
    for (int step = 1; step < partitions; step *= 2) layout.element.push(pieces(shape, piece, step));
    layout.partition_bits = index_bits(partitions);
    return layout;
  }

 private:
  [[nodiscard]] constexpr uint32_t pieces(const Shape& shape, const Shape& piece, int count) const {
    return shape.along(dim, static_cast<uint64_t>(piece[dim]) * count);
  }
};
template <class Inner>
Partitioned(int, int, int, Inner) -> Partitioned<Inner>;

}  // namespace wavecast::layout

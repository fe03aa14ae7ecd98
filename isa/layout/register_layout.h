// Which register, lane and wave holds each element of a tile.
//
// A description such as Blocked fits many shapes; `description.on(shape)` gives the linear form for one.
// The descriptions and the order of their bases are those of Gluon.
#pragma once

#include "isa/layout/shape.h"

namespace wavecast::layout {

// Register r of lane l of wave w holds element reg(r) ^ lane(l) ^ wave(w). A zero basis makes copies.
// Where an extent is no power of two, the registers whose elements lie beyond it are not used.
struct RegisterLayout {
  Shape shape;
  LinearMap reg, lane, wave;
  const char* problem = nullptr;  // why the description does not fit the shape

  [[nodiscard]] constexpr LinearMap thread() const { return concatenate(lane, wave); }
  [[nodiscard]] constexpr RegisterLayout through(const LinearMap& map, const Shape& new_shape) const {
    return {new_shape, compose(map, reg), compose(map, lane), compose(map, wave), problem};
  }
  [[nodiscard]] constexpr RegisterLayout without_register_copies() const {
    return {shape, reg.without_zeros(), lane, wave, problem};
  }
};

constexpr RegisterLayout no_layout(const char* problem) { return {.problem = problem}; }

// Lays bases down one after another, each dimension from its lowest bit up.
class LayoutBuilder : public RegisterLayout {
 public:
  constexpr explicit LayoutBuilder(const Shape& tile) : RegisterLayout{.shape = tile} {}

  // Spreads the next `count` places along `dim` over `level`, which is reg, lane or wave.
  constexpr void spread(LinearMap& level, int dim, int count) {
    for (int bit = index_bits(count); bit > 0; --bit) level.push(place(dim, 1, covered_[dim]++));
  }
  static constexpr void copy(LinearMap& level, int count) {
    for (int bit = index_bits(count); bit > 0; --bit) level.push(0);
  }
  // Repeats what is there along `dim`, in further registers, as far as `extent`.
  constexpr void repeat(int dim, int extent) {
    while (covered_[dim] < index_bits(extent)) spread(reg, dim, 2);
  }
  constexpr void repeat_all(const Dims& order) {
    for (int i = 0; i < order.rank; ++i) repeat(order[i], shape[order[i]]);
  }

  // Adds bases that count in units of what is there. The dimension `ignored`, if any, is left as it is.
  constexpr void tile(const Points& registers, const Points& waves, int ignored = -1) {
    reg = concatenate(reg, scaled(registers, ignored, ignored >= 0));
    wave = concatenate(wave, scaled(waves, ignored, false));
    for (int dim = 0; dim < shape.rank; ++dim) {
      int reach = 0;
      for (int i = 0; i < registers.size; ++i) reach |= registers.coordinate(i, dim);
      for (int i = 0; i < waves.size; ++i) reach |= waves.coordinate(i, dim);
      if (dim != ignored) covered_[dim] += index_bits(reach + 1);
    }
  }

  [[nodiscard]] constexpr RegisterLayout finish() const {
    const LinearMap all = concatenate(reg, thread());
    if (all.full()) return no_layout("the layout has more than 31 bases");
    if (Elimination(all).rank() != shape.total_bits()) return no_layout("the layout leaves elements of the tile out");
    for (int dim = 0; dim < shape.rank; ++dim) {
      if (shape.coordinate(thread().reach(), dim) >= lowest_bit(shape[dim])) {
        return no_layout("an extent that is no power of two must be a multiple of what the lanes and waves cover");
      }
    }
    return *this;
  }

 private:
  [[nodiscard]] constexpr uint32_t place(int dim, uint64_t units, int unit_bits) const {
    return unit_bits < Shape::kMostBits ? shape.along(dim, units << unit_bits) : 0;
  }
  [[nodiscard]] constexpr LinearMap scaled(const Points& points, int ignored, bool drop_zeros) const {
    LinearMap map;
    for (int i = 0; i < points.size; ++i) {
      uint32_t element = 0;
      bool moves = false;
      for (int dim = 0; dim < shape.rank; ++dim) {
        const int units = dim == ignored ? 0 : points.coordinate(i, dim);
        element |= place(dim, units, covered_[dim]);
        moves |= units != 0;
      }
      if (moves || !drop_zeros) map.push(element);
    }
    return map;
  }

  int covered_[Dims::kCapacity] = {};  // bits of each dimension
};

// Each lane holds a block, the lanes of a wave a block of those, and the waves a block of those.
struct Blocked {
  Dims per_lane, lanes, waves;
  Dims order = {};

  [[nodiscard]] constexpr RegisterLayout on(const Shape& shape) const {
    const Dims fastest = order_or_row_major(order, shape.rank);
    if (per_lane.rank != shape.rank || lanes.rank != shape.rank || waves.rank != shape.rank) {
      return no_layout("a blocked layout needs one number per dimension of the tile in each of its lists");
    }
    if (!is_order(fastest, shape.rank)) return no_layout("an order must name each dimension once");
    if (!per_lane.all_powers_of_two() || !lanes.all_powers_of_two() || !waves.all_powers_of_two()) {
      return no_layout("the sizes in a blocked layout must be powers of two");
    }
    LayoutBuilder layout(shape);
    for (int i = 0; i < shape.rank; ++i) {
      const int dim = fastest[i];
      layout.spread(layout.reg, dim, per_lane[dim]);
      layout.spread(layout.lane, dim, lanes[dim]);
      layout.spread(layout.wave, dim, waves[dim]);
    }
    layout.repeat_all(fastest);
    return layout.finish();
  }
};

// The bases themselves. On a smaller tile they wrap; on a larger one the whole repeats.
struct Linear {
  Points registers, lanes, waves;

  [[nodiscard]] constexpr RegisterLayout on(const Shape& shape) const {
    if (!registers.has_rank(shape.rank) || !lanes.has_rank(shape.rank) || !waves.has_rank(shape.rank)) {
      return no_layout("each basis needs one coordinate, not negative, per dimension of the tile");
    }
    LayoutBuilder layout(shape);
    layout.reg = shape.elements(registers);
    layout.lane = shape.elements(lanes);
    layout.wave = shape.elements(waves);
    const uint32_t reach = layout.reg.reach() | layout.thread().reach();
    for (int dim = shape.rank - 1; dim >= 0; --dim) {
      for (int bit = index_bits(shape.coordinate(reach, dim) + 1); bit < shape.bits(dim); ++bit) {
        layout.reg.push(shape.along(dim, 1U << bit));
      }
    }
    return layout.finish();
  }
};

// What is left of `parent` when dimension `dim` is reduced away.
template <class Parent>
struct Slice {
  int dim;
  Parent parent;

  [[nodiscard]] constexpr RegisterLayout on(const Shape& shape) const {
    if (dim < 0 || dim > shape.rank || shape.rank == Dims::kCapacity) {
      return no_layout("a slice must remove one of its parent's dimensions");
    }
    Shape whole;
    for (int i = 0; i <= shape.rank; ++i) whole.push(i == dim ? 1 : shape[i < dim ? i : i - 1]);
    RegisterLayout layout = parent.on(whole).without_register_copies();
    layout.shape = shape;
    return layout;
  }
};
template <class Parent>
Slice(int, Parent) -> Slice<Parent>;

// `parent` with rows and columns exchanged.
template <class Parent>
struct Transposed {
  Parent parent;

  [[nodiscard]] constexpr RegisterLayout on(const Shape& shape) const {
    if (shape.rank != 2) return no_layout("only a tile of two dimensions can be transposed");
    const Shape other{shape[1], shape[0]};
    return parent.on(other).through(renumber(other, shape, true), shape);
  }
};

}  // namespace wavecast::layout

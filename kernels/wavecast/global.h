// Loads, stores and atomics in global memory: of a window on a tensor, or at a tile of offsets.
#pragma once

#include "wavecast/math.h"

namespace wave {

// A row-major matrix in global memory, and the place in it where a tile's corner goes. It must be the same in all lanes
// of a wave. What a tile has outside the matrix is not read or written.
template <class ElementType>
struct Tensor {
  using Element = std::remove_const_t<ElementType>;

  ElementType* data;
  int rows, columns;
  int stride;  // elements from one row to the next
  int top = 0, left = 0;

  [[nodiscard]] Tensor at(int row, int column) const { return {data, rows, columns, stride, top + row, left + column}; }
  [[nodiscard]] ElementType* corner() const { return advance(data, int64_t{top} * stride + left); }
};

template <class Element>
Tensor<Element> tensor(Element* data, int rows, int columns, int stride) {
  return {data, rows, columns, stride};
}
template <class Element>
Tensor<Element> tensor(Element* data, int rows, int columns) {
  return {data, rows, columns, columns};
}

namespace detail {

// A buffer resource drops accesses at this offset, so a mask costs a select and no branch.
inline constexpr uint32_t kMaskedOffset = 0x80000000;

inline __amdgpu_buffer_rsrc_t buffer_at(const void* base) {
  return __builtin_amdgcn_make_buffer_rsrc(const_cast<void*>(base), 0, kMaskedOffset - 2, target::kBufferFlags);
}

template <int kRunBits>
Chunk<kRunBits> read_buffer(__amdgpu_buffer_rsrc_t buffer, uint32_t offset, uint32_t uniform) {
  if constexpr (kRunBits == 8) return __builtin_amdgcn_raw_buffer_load_b8(buffer, offset, uniform, 0);
  if constexpr (kRunBits == 16) return __builtin_amdgcn_raw_buffer_load_b16(buffer, offset, uniform, 0);
  if constexpr (kRunBits == 32) return __builtin_amdgcn_raw_buffer_load_b32(buffer, offset, uniform, 0);
  if constexpr (kRunBits == 64) return __builtin_amdgcn_raw_buffer_load_b64(buffer, offset, uniform, 0);
  if constexpr (kRunBits == 128) return __builtin_amdgcn_raw_buffer_load_b128(buffer, offset, uniform, 0);
}

template <int kRunBits>
void write_buffer(__amdgpu_buffer_rsrc_t buffer, uint32_t offset, uint32_t uniform, Chunk<kRunBits> chunk) {
  if constexpr (kRunBits == 8) __builtin_amdgcn_raw_buffer_store_b8(chunk, buffer, offset, uniform, 0);
  if constexpr (kRunBits == 16) __builtin_amdgcn_raw_buffer_store_b16(chunk, buffer, offset, uniform, 0);
  if constexpr (kRunBits == 32) __builtin_amdgcn_raw_buffer_store_b32(chunk, buffer, offset, uniform, 0);
  if constexpr (kRunBits == 64) __builtin_amdgcn_raw_buffer_store_b64(chunk, buffer, offset, uniform, 0);
  if constexpr (kRunBits == 128) __builtin_amdgcn_raw_buffer_store_b128(chunk, buffer, offset, uniform, 0);
}

// How many adjacent columns a lane can move at once, and the fewest that make whole bytes.
template <class Frame, class Element>
struct Runs {
  static_assert(!std::is_same_v<Element, bool>, "a mask cannot be in memory; cast<uint8_t>() it");
  static constexpr int kShortest = cdiv(8, kBits<Element>);
  static constexpr int kLongest = [] {
    const LinearMap& reg = Frame::kLinear.reg;
    const int most = index_bits(smaller(kWidestAccessBits / kBits<Element>, lowest_bit(Frame::kColumns)));
    int bits = 0;
    while (bits < most && reg.bases[bits] == 1U << bits &&
           ((reg.part(bits + 1).reach() | Frame::kLinear.thread().reach()) >> bits & 1) == 0) {
      ++bits;
    }
    return 1 << bits;
  }();
  static_assert(kLongest >= kShortest, "a lane must hold at least two adjacent columns of an fp4 tile");
};

// Where one run of a lane is, in bytes from the window's corner.
struct RunPlace {
  bool inside;
  uint32_t of_lane, uniform, constant;

  [[nodiscard]] uint32_t masked_offset() const { return (inside ? of_lane : kMaskedOffset) + constant; }
};

// body(register index, RunPlace) for each run of `kRun` columns.
template <class Frame, int kRun, class Element>
void each_run(const Tensor<Element>& window, bool takes_part, const auto& body) {
  constexpr uint32_t kThreadReach = Frame::kLinear.thread().reach();
  constexpr uint32_t kRowBits = Frame::kRowOf(kThreadReach), kColumnBits = Frame::kColumnOf(kThreadReach);
  const uint32_t thread_row = Frame::thread_row(), thread_column = Frame::thread_column();
  Frame::template each_register<kRun>([&](int i) {
    const uint32_t down = Frame::kRegisterRow.at[i], across = Frame::kRegisterColumn.at[i];
    const uint32_t row = thread_row ^ (down & kRowBits), column = thread_column ^ (across & kColumnBits);
    const uint32_t more_rows = down & ~kRowBits, more_columns = across & ~kColumnBits;
    const bool inside = takes_part & (window.top + row + more_rows < static_cast<uint32_t>(window.rows)) &
                        (window.left + column + more_columns < static_cast<uint32_t>(window.columns));
    body(i, RunPlace{inside, bytes_of<Element>(row * window.stride + column),
                     bytes_of<Element>(more_rows * window.stride), bytes_of<Element>(more_columns)});
  });
}

// Whether no run of `kRun` columns straddles an edge of the tensor.
template <int kRun, int kColumns, class Element>
bool runs_are_whole(const Tensor<Element>& window) {
  return ((window.left | window.columns) & (kRun - 1)) == 0 ||
         (window.left >= 0 && window.left + kColumns <= window.columns);
}

// body(run length as a type), with the longest runs that the window allows.
template <class Frame, class Element>
void with_run_length(const Tensor<Element>& window, const auto& body) {
  using Run = Runs<Frame, std::remove_const_t<Element>>;
  if (Run::kLongest == Run::kShortest || __builtin_expect(runs_are_whole<Run::kLongest, Frame::kColumns>(window), 1)) {
    body(std::integral_constant<int, Run::kLongest>{});
  } else {
    body(std::integral_constant<int, Run::kShortest>{});
  }
}

// The tile's `kRun` registers from `index` get a chunk from a buffer, or `other` where it was masked.
template <int kRun, class Loaded>
void fill_run(Loaded& tile, int index, auto chunk, bool inside, typename Loaded::Element other) {
  Registers<typename Loaded::Element, kRun> others;
  unrolled<kRun>([&](int i) { others.set(i, other); });
  const bool is_zero = others.template read<1>(0) == 0;
  tile.registers.template write<kRun>(index, is_zero || inside ? chunk : others.template read<kRun>(0));
}

// body(register index, offset, mask) for each run; `kRun` is the caller's promise.
template <int kRun, class Element, class Offsets, class Mask>
void each_offset(const Offsets& offsets, const Mask& mask, const auto& body) {
  using Frame = typename Offsets::Frame;
  static_assert(std::is_integral_v<typename Offsets::Element>, "offsets must be a tile of integers");
  static_assert(
      is_power_of_two(kRun) && kRun <= Runs<Frame, Element>::kLongest && kRun >= Runs<Frame, Element>::kShortest,
      "the run must be a power of two, of 1 to 16 bytes, that a lane holds in adjacent columns");
  Frame::template each_register<kRun>([&](int i) { body(i, offsets.registers.get(i), operand_at<Frame>(mask, i)); });
}

// `values` as a tile of `Element` that lines up with `Like`.
template <class Element, class Like>
auto aligned_with(const Like& like, const auto& values) {
  return cast<Element>(map([](auto, auto value) { return value; }, like, values));
}

template <int kRunBits, class Element>
struct [[gnu::packed, gnu::may_alias]] alignas(alignof(Element)) RunInMemory {
  Chunk<kRunBits> chunk;
};

}  // namespace detail

// Elements outside the tensor are `other`.
template <int kRows, int kColumns, auto kLayout, class Stored>
auto load(const Tensor<Stored>& window, typename Tensor<Stored>::Element other = {}) {
  using namespace detail;
  Tile<typename Tensor<Stored>::Element, kRows, kColumns, kLayout> tile;
  using Frame = typename decltype(tile)::Frame;
  const auto buffer = buffer_at(window.corner());
  with_run_length<Frame>(window, [&](auto run) {
    each_run<Frame, run.value>(window, true, [&](int i, RunPlace place) {
      constexpr int kRun = decltype(run)::value;
      const auto chunk = read_buffer<kRun * kBits<Stored>>(buffer, place.masked_offset(), place.uniform);
      fill_run<kRun>(tile, i, chunk, place.inside, other);
    });
  });
  return tile;
}

// Casts to the tensor's type.
template <class Element, AnyTile Values>
void store(const Tensor<Element>& window, const Values& values) {
  using namespace detail;
  using Frame = typename Values::Frame;
  static_assert(!std::is_const_v<Element>, "cannot store to a tensor of const elements");
  const auto tile = cast<std::remove_const_t<Element>>(values);
  const auto buffer = buffer_at(window.corner());
  with_run_length<Frame>(window, [&](auto run) {
    each_run<Frame, run.value>(window, Frame::is_owner(), [&](int i, RunPlace place) {
      constexpr int kRun = decltype(run)::value;
      write_buffer<kRun * kBits<Element>>(buffer, place.masked_offset(), place.uniform,
                                          tile.registers.template read<kRun>(i));
    });
  });
}

// base[offsets] where `mask` holds. A run above 1 promises that so many adjacent columns have adjacent offsets and one
// mask, and moves them together.
template <int kRun = 1, class Element, AnyTile Offsets, class Mask = bool>
auto load(const Element* base, const Offsets& offsets, const Mask& mask = true,
          std::type_identity_t<Element> other = {}) {
  using Run = detail::RunInMemory<kRun * kBits<Element>, Element>;
  detail::TileLike<Element, Offsets> tile(other);
  detail::each_offset<kRun, Element>(offsets, mask, [&](int i, auto offset, bool inside) {
    if (inside) tile.registers.template write<kRun>(i, reinterpret_cast<const Run*>(advance(base, offset))->chunk);
  });
  return tile;
}

template <int kRun = 1, class Element, AnyTile Offsets, class Mask = bool>
void store(Element* base, const Offsets& offsets, const auto& values, const Mask& mask = true) {
  using Run = detail::RunInMemory<kRun * kBits<Element>, Element>;
  const auto tile = detail::aligned_with<Element>(offsets, values);
  detail::each_offset<kRun, Element>(offsets, mask, [&](int i, auto offset, bool inside) {
    if (inside && Offsets::Frame::is_owner()) {
      reinterpret_cast<Run*>(advance(base, offset))->chunk = tile.registers.template read<kRun>(i);
    }
  });
}

// The same through a buffer resource, with no branches. `base` is uniform and offsets lie within 2 GiB after it.
template <int kRun = 1, class Element, AnyTile Offsets, class Mask = bool>
auto buffer_load(const Element* base, const Offsets& offsets, const Mask& mask = true,
                 std::type_identity_t<Element> other = {}) {
  using namespace detail;
  TileLike<Element, Offsets> tile;
  each_offset<kRun, Element>(offsets, mask, [&](int i, uint32_t offset, bool inside) {
    const auto chunk =
        read_buffer<kRun * kBits<Element>>(buffer_at(base), inside ? bytes_of<Element>(offset) : kMaskedOffset, 0);
    fill_run<kRun>(tile, i, chunk, inside, other);
  });
  return tile;
}

template <int kRun = 1, class Element, AnyTile Offsets, class Mask = bool>
void buffer_store(Element* base, const Offsets& offsets, const auto& values, const Mask& mask = true) {
  using namespace detail;
  const auto tile = aligned_with<Element>(offsets, values);
  each_offset<kRun, Element>(offsets, mask, [&](int i, uint32_t offset, bool inside) {
    const uint32_t at = inside && Offsets::Frame::is_owner() ? bytes_of<Element>(offset) : kMaskedOffset;
    write_buffer<kRun * kBits<Element>>(buffer_at(base), at, 0, tile.registers.template read<kRun>(i));
  });
}

// Relaxed, across the device. Each element is applied once, however many lanes hold it.
#define WAVECAST_ATOMIC(name)                                                                                      \
  template <class Element, AnyTile Offsets, class Mask = bool>                                                     \
  void atomic_##name(Element* base, const Offsets& offsets, const auto& values, const Mask& mask = true) {         \
    const auto tile = detail::aligned_with<Element>(offsets, values);                                              \
    detail::each_offset<1, Element>(offsets, mask, [&](int i, auto offset, bool inside) {                          \
      if (!inside || !Offsets::Frame::is_owner()) return;                                                          \
      __hip_atomic_fetch_##name(base + offset, tile.registers.get(i), __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT); \
    });                                                                                                            \
  }                                                                                                                \
  template <class Element, AnyTile Values>                                                                         \
  void atomic_##name(const Tensor<Element>& window, const Values& values) {                                        \
    const auto row = row_indices<Values::kRows, Values::kLayout>();                                                \
    const auto column = column_indices<Values::kColumns, Values::kLayout>();                                       \
    atomic_##name(window.corner(), row * window.stride + column, values,                                           \
                  row >= -window.top && row < window.rows - window.top && column >= -window.left &&                \
                      column < window.columns - window.left);                                                      \
  }

WAVECAST_ATOMIC(add)
WAVECAST_ATOMIC(min)
WAVECAST_ATOMIC(max)

#undef WAVECAST_ATOMIC

}  // namespace wave

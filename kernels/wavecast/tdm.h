// The tensor data mover (gfx1250): asynchronous copies between a tensor and an LDS tile.
#pragma once

#include "wavecast/global.h"
#include "wavecast/lds.h"
#include "wavecast/mbarrier.h"

namespace wave {
namespace tdm {

// A tensor, and how many waves share each copy of it.
template <class Element, int kWaves>
struct Descriptor {
  static_assert(detail::kWhenUsed<target::kHasTdm, Element>, "TDM needs gfx1250");
  static_assert(detail::is_power_of_two(kWaves), "a copy is shared by a power of two of waves");

  Tensor<Element> window;

  [[nodiscard]] Descriptor at(int row, int column) const { return {window.at(row, column)}; }
};

template <int kWaves, class Element>
Descriptor<Element, kWaves> descriptor(const Tensor<Element>& tensor) {
  return {tensor};
}

}  // namespace tdm

namespace detail {

enum class TdmDirection : uint8_t { load, store };

// One instruction's descriptor. fp4 is moved as bytes.
template <class Format, TdmDirection kDirection, int kPitch>
struct TdmInstruction {
  using Element = typename Format::Element;
  static constexpr Padding kPadding = Format::kLinear.paddings[0];
  static constexpr bool kPads = kPadding.amount != 0 && kDirection == TdmDirection::load;
  // A store cannot pad, so it takes the padding for columns beyond the tensor.
  static_assert(kPads || kPadding.amount == 0 || kPadding.interval == kPitch,
                "a TDM store can skip only padding that comes after each row");
  static constexpr uint32_t kWidth = kPitch + (kPads ? 0 : kPadding.amount);

  static constexpr uint32_t units(uint32_t elements) { return kBits<Element> == 4 ? elements / 2 : elements; }
  static constexpr uint32_t kSettings =
      index_bits(sizeof(Element)) << 16 |
      (kPads ? 1U << 20 | (index_bits(bytes_of<Element>(kPadding.interval)) - 3U) << 22 |
                   (bytes_of<Element>(kPadding.amount) / 4 - 1) << 25
             : 0);

  uint32_t mode;  // the low bit says whether it does anything
  InLds<char>* lds;
  const void* global;
  int tensor_rows, tensor_columns, stride, rows;
  Mbarrier* barrier = nullptr;

  template <class... Indices>
  void issue(Indices... indices) const {
    constexpr uint32_t kType = 2U << 30, kArrives = 1U << 18;
    const auto address = reinterpret_cast<uint64_t>(global);
    const uint32_t height = tensor_rows, width = units(tensor_columns);
    const uint32_t barrier_address = barrier != nullptr ? as<uint32_t>((InLds<char>*)barrier) >> 3 : 0;
    const auto first = as<Vec<int, 4>>(Vec<uint32_t, 4>{mode, as<uint32_t>(lds), static_cast<uint32_t>(address),
                                                        static_cast<uint32_t>(address >> 32) | kType});
    const auto second = as<Vec<int, 8>>(Vec<uint32_t, 8>{
        kSettings | (barrier != nullptr ? kArrives : 0), barrier_address | width << 16, width >> 16 | height << 16,
        height >> 16 | units(kWidth) << 16, static_cast<uint32_t>(rows), units(stride), 0, 0});
    // The mover does not wait for the wave's own LDS operations.
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup", "local");
    if constexpr (sizeof...(Indices) == 0 && kDirection == TdmDirection::load) {
      __builtin_amdgcn_tensor_load_to_lds_d2(first, second, 0);
    } else if constexpr (sizeof...(Indices) == 0) {
      __builtin_amdgcn_tensor_store_from_lds_d2(first, second, 0);
    } else if constexpr (kDirection == TdmDirection::load) {
      __builtin_amdgcn_tensor_load_to_lds(first, second, indices..., 0);
    } else {
      __builtin_amdgcn_tensor_store_from_lds(first, second, indices..., 0);
    }
  }
};

// What is left of an extent from `start` on. The mover has no lower bound, so a start before the tensor leaves nothing.
inline int remaining(int extent, int start) { return start < 0 ? 0 : larger(extent - start, 0); }

// 1 or 0. LLVM would widen a bool in a vector register, and take the whole descriptor there and back with it.
inline uint32_t scalar_flag(bool flag) {
  if (__builtin_constant_p(flag)) return flag;
  uint32_t one;
  asm("s_mov_b32 %0, 1" : "=s"(one));
  return flag ? one : 0;
}

template <class View, class Element, int kWaves>
struct TdmTile {
  using Format = typename View::Format;
  static_assert(View::kIsWhole, "TDM moves a whole LDS tile, not a subview or a transposed view");
  static_assert(std::is_same_v<const Element, const typename View::Element>, "a copy cannot change the element type");
  static constexpr TdmShare kShare = share_among(Format::kLinear, kWaves, kBits<Element>);
  static_assert(kShare.problem == nullptr, Message{kShare.problem});

  // The calling wave's part of a copy.
  template <TdmDirection kDirection>
  static auto share(const View& view, const Tensor<Element>& tile, bool active) {
    using Instruction = TdmInstruction<Format, kDirection, kShare.pitch>;
    require_waves<kWaves>();
    const uint32_t wave = wave_id() % unsigned{kWaves}, offset = wave * kShare.rows * kShare.pitch;
    const uint32_t corner = kShare.by_rows ? offset : apply<Format::kLinear.element>(offset);
    constexpr int kColumnBits = Format::kShape.bits(1), kColumns = smaller(kShare.pitch, View::kColumns);
    const Tensor<Element> box = tile.at(corner >> kColumnBits, corner & ((1 << kColumnBits) - 1));
    const int columns = remaining(box.columns, box.left);
    return Instruction{scalar_flag(active && wave < kShare.waves),
                       view.base + Format::bytes_at(offset),
                       box.corner(),
                       remaining(box.rows, box.top),
                       Instruction::kWidth > kColumns ? smaller(columns, kColumns) : columns,
                       box.stride,
                       kShare.rows};
  }

  template <TdmDirection kDirection>
  static void move_rows(const View& view, const Tensor<Element>& tensor, const int* rows, int count) {
    static_assert(kShare.by_rows, "a gather or scatter needs an unpartitioned LDS tile");
    constexpr int kMostRows = 8;
    constexpr uint32_t kIndexed = 3U << 30;
    static_assert(kShare.rows <= kMostRows || kMostRows * kShare.pitch % Format::kLinear.paddings[0].interval == 0,
                  "a gather needs a padding interval of at most eight rows");
    const int first_of_wave = wave_id() % unsigned{kWaves} * kShare.rows;
    auto instruction = share<kDirection>(view, tensor, true);
    instruction.global = tensor.corner();
    instruction.tensor_rows = remaining(tensor.rows, tensor.top);
    unrolled<cdiv(kShare.rows, kMostRows)>([&](int part) {
      const int first = first_of_wave + part * kMostRows;
      instruction.rows =
          smaller(smaller(count, View::kRows) - first, smaller(kShare.rows - part * kMostRows, kMostRows));
      instruction.mode = kIndexed | scalar_flag(instruction.rows > 0);
      instruction.rows = larger(instruction.rows, 0);
      instruction.lds = view.base + Format::bytes_at(first * kShare.pitch);
      Vec<int, kMostRows> indices = {};
      if (count > 0) unrolled<kMostRows>([&](int i) { indices[i] = rows[smaller(first + i, count - 1)]; });
      instruction.issue(indices.lo, indices.hi);
    });
  }
};

template <class Lds, class Element, int kWaves>
using TdmTileOf = TdmTile<decltype(std::declval<Lds>().view()), Element, kWaves>;

}  // namespace detail

namespace tdm {

// Starts to fill the tile, with zeros outside the tensor. It is one instruction in each wave, also when not `active`.
template <AnyLds Lds, class Element, int kWaves>
void load(Lds&& destination, const Descriptor<Element, kWaves>& source, bool active = true) {
  using Tile = detail::TdmTileOf<Lds, Element, kWaves>;
  Tile::template share<detail::TdmDirection::load>(destination.view(), source.window, active).issue();
}

// Each wave's share arrives once on `landed`, after that wave's earlier copies.
template <AnyLds Lds, class Element, int kWaves>
void load(Lds&& destination, const Descriptor<Element, kWaves>& source, Mbarrier& landed) {
  using Tile = detail::TdmTileOf<Lds, Element, kWaves>;
  static_assert(Tile::kShare.waves == kWaves, "a copy that arrives on an mbarrier needs rows for each of its waves");
  auto instruction = Tile::template share<detail::TdmDirection::load>(destination.view(), source.window, true);
  instruction.barrier = &landed;
  instruction.issue();
}

template <class Element, int kWaves, AnyLds Lds>
void store(const Descriptor<Element, kWaves>& destination, Lds&& source, bool active = true) {
  static_assert(!std::is_const_v<Element>, "cannot store to a tensor of const elements");
  using Tile = detail::TdmTileOf<Lds, Element, kWaves>;
  Tile::template share<detail::TdmDirection::store>(source.view(), destination.window, active).issue();
}

// Row i of the tile is row rows[i] of the tensor, for i below `count`; later rows are left alone.
// Each wave issues one instruction per eight rows of its share.
template <AnyLds Lds, class Element, int kWaves>
void gather(Lds&& destination, const Descriptor<Element, kWaves>& source, const int* rows, int count) {
  using Tile = detail::TdmTileOf<Lds, Element, kWaves>;
  Tile::template move_rows<detail::TdmDirection::load>(destination.view(), source.window, rows, count);
}

template <class Element, int kWaves, AnyLds Lds>
void scatter(const Descriptor<Element, kWaves>& destination, Lds&& source, const int* rows, int count) {
  static_assert(!std::is_const_v<Element>, "cannot store to a tensor of const elements");
  using Tile = detail::TdmTileOf<Lds, Element, kWaves>;
  Tile::template move_rows<detail::TdmDirection::store>(source.view(), destination.window, rows, count);
}

// Waits until at most `kPending` of this wave's instructions are in flight. Other waves' shares need a barrier() too.
template <int kPending>
void wait() {
  static_assert(detail::kWhenUsed<target::kHasTdm, std::integral_constant<int, kPending>>, "TDM needs gfx1250");
  static_assert(kPending >= 0 && kPending < 64, "a wave can count 0 to 63 pending TDM instructions");
  detail::order_memory();
  __builtin_amdgcn_s_wait_tensorcnt(kPending);
  detail::order_memory();
}

}  // namespace tdm
}  // namespace wave

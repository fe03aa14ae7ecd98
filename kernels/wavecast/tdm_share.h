// How the waves share a TDM copy, whatever then moves the bytes.
#pragma once

#include "wavecast/global.h"
#include "wavecast/lds.h"
#include "wavecast/mbarrier.h"

namespace wave::detail {

enum class TdmDirection : uint8_t { load, store };

// What is left of an extent from `start` on. The mover has no lower bound, so a start before the tensor leaves nothing.
inline int remaining(int extent, int start) { return start < 0 ? 0 : larger(extent - start, 0); }

template <class View, class Element, int kWaves>
struct TdmTile {
  using Format = typename View::Format;
  static_assert(View::kIsWhole, "TDM moves a whole LDS tile, not a subview or a transposed view");
  static_assert(std::is_same_v<const Element, const typename View::Element>, "a copy cannot change the element type");
  static constexpr TdmShare kShare = share_among(Format::kLinear, kWaves, kBits<Element>);
  static_assert(kShare.problem == nullptr, Message{kShare.problem});

  // The calling wave's part: where it starts in the LDS tile, and in the tensor.
  struct Box {
    uint32_t wave, offset;
    Tensor<Element> window;
  };
  static Box box_of(const Tensor<Element>& tile) {
    require_waves<kWaves>();
    const uint32_t wave = wave_id() % unsigned{kWaves}, offset = wave * kShare.rows * kShare.pitch;
    const uint32_t corner = kShare.by_rows ? offset : apply<Format::kLinear.element>(offset);
    constexpr int kColumnBits = Format::kShape.bits(1);
    return {wave, offset, tile.at(corner >> kColumnBits, corner & ((1 << kColumnBits) - 1))};
  }
};

}  // namespace wave::detail

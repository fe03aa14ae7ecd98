// TDM copies on sm_90, made by the lanes of each wave: loads with cp.async, and stores at once. Each is one group.
#pragma once

#include "wavecast/tdm_share.h"

namespace wave::detail {

template <class View, class Element, int kWaves>
struct Mover {
  using Tile = TdmTile<View, Element, kWaves>;
  using Format = typename View::Format;
  static constexpr TdmShare kShare = Tile::kShare;

  template <TdmDirection kDirection>
  static void move(const View& view, const Tensor<Element>& tile, bool active, Mbarrier* landed = nullptr) {
    const auto box = Tile::box_of(tile);
    const int rows = remaining(box.window.rows, box.window.top);
    if (active && box.wave < kShare.waves) {
      move_box<kDirection>(view, box, kShare.rows, [&](int row) { return row < rows ? row : -1; });
    }
    target::end_copy();
    if (landed == nullptr) return;
    target::hold_mbarrier_for_copies(landed);
    landed->arrive();
  }

  template <TdmDirection kDirection>
  static void move_rows(const View& view, const Tensor<Element>& tensor, const int* rows, int count) {
    static_assert(kShare.by_rows, "a gather or scatter needs an unpartitioned LDS tile");
    auto box = Tile::box_of(tensor);
    box.window = tensor;
    const int first = box.wave * kShare.rows;
    const uint32_t height = remaining(tensor.rows, tensor.top);
    move_box<kDirection>(view, box, smaller(smaller(count, View::kRows) - first, kShare.rows), [&](int row) {
      return static_cast<uint32_t>(rows[first + row]) < height ? rows[first + row] : -1;
    });
    // As many as gfx1250 has instructions, so that the same waits serve.
    unrolled<cdiv(kShare.rows, 8)>([](int) { target::end_copy(); });
  }

 private:
  static constexpr int kColumns = smaller(kShare.pitch, View::kColumns);
  static constexpr int kShortest = cdiv(8, kBits<Element>);
  static constexpr int kLongest =
      smaller(1 << wavecast::layout::detail::unbroken_run_bits(Format::kLinear, kBits<Element>), lowest_bit(kColumns));

  // `source_row` gives the window's row for a row of the box, or -1 outside the tensor.
  template <TdmDirection kDirection>
  static void move_box(const View& view, const typename Tile::Box& box, int rows, const auto& source_row) {
    const Tensor<Element>& window = box.window;
    const int columns = remaining(window.columns, window.left);
    const auto in_runs_of = [&]<int kRun>(std::integral_constant<int, kRun>) {
      constexpr int kRunBytes = bytes_of<Element>(kRun), kPerRow = kColumns / kRun;
      constexpr int kUnrolled = kRun == kLongest ? 8 : 1;
#pragma unroll kUnrolled
      for (int first = 0; first < rows * kPerRow; first += kWaveSize) {
        const uint32_t run = first + lane_id(), row = run / kPerRow, column = run % kPerRow * kRun;
        if (run >= rows * kPerRow) continue;
        const int source = source_row(row);
        const RunPlace place{source >= 0 && static_cast<int>(column) < columns, 0};
        auto* const global = target::buffer_at(advance(window.corner(), int64_t{source} * window.stride + column));
        InLds<char>* const lds = view.base + Format::bytes_at(box.offset + row * kShare.pitch + column);
        auto& staged = reinterpret_cast<InLds<RunInLds<8 * kRunBytes>>*>(lds)->chunk;
        if constexpr (kDirection == TdmDirection::store) {
          target::write_buffer<8 * kRunBytes>(global, place, staged);
        } else if constexpr (kRunBytes >= 4) {
          target::copy_to_lds<kRunBytes>(lds, global, place);
        } else {
          staged = target::read_buffer<8 * kRunBytes>(global, place);
        }
      }
    };
    // A lane may move what another lane of its wave has just written or read.
    __syncwarp();
    if (target::can_access(window.corner(), bytes_of<Element>(window.stride), bytes_of<Element>(kLongest)) &&
        (columns % kLongest == 0 || columns >= kColumns)) {
      in_runs_of(std::integral_constant<int, kLongest>{});
    } else {
      in_runs_of(std::integral_constant<int, kShortest>{});
    }
  }
};

template <int kPending>
void wait_for_mover() {
  target::wait_for_copies<kPending, false>();
}

}  // namespace wave::detail

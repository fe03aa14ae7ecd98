// wgmma: four waves multiply tiles straight from LDS, at up to 1.6 times the rate of mma.sync.
#pragma once

#include "wavecast/targets/sm90_matrix.h"
#include "wavecast/targets/sm90_memory.h"

namespace wave::target {

// Whether a tile is as wgmma reads one: 16-bit floats in rows of 64 or 128 bytes, swizzled as by conflict_free().
template <class Format>
inline constexpr bool kMatrixUnitReads = [] {
  const LdsLayout& lds = Format::kLinear;
  const int runs = lds.shape[1] / 8;
  return Format::kIsDeclared && kIsOneOf<typename Format::Element, f16, bf16> &&
         (lds.shape[1] == 32 || lds.shape[1] == 64) && lds.shape[0] % 64 == 0 && lds.padding_count == 0 &&
         lds.partition_bits == 0 && lds.element == Swizzled{8, 8 / runs, runs}.on(lds.shape).element;
}();

// The swizzle goes by the bits of the address.
template <class Format>
inline constexpr int kTileAlignment = kMatrixUnitReads<Format> ? 1024 : kWidestAccessBits / 8;

template <class Format>
void end_lds_store() {
  if constexpr (kMatrixUnitReads<Format>) publish_to_matrix_unit();
}

// `Lhs` and `Rhs` are views of M x K and of N x K. The accumulator must have one column of waves.
template <class Lhs, class Rhs, class Accumulator>
inline constexpr bool kMultipliesInLds = [] {
  constexpr MmaSync kLayout = Accumulator::kLayout;
  constexpr int kWaves = kLayout.waves[0];
  return Lhs::kIsWhole && Rhs::kIsWhole && kMatrixUnitReads<typename Lhs::Format> &&
         kMatrixUnitReads<typename Rhs::Format> && std::is_same_v<typename Lhs::Element, typename Rhs::Element> &&
         std::is_same_v<typename Accumulator::Element, f32> && Lhs::kColumns == Rhs::kColumns &&
         Lhs::kRows == Accumulator::kRows && Rhs::kRows == Accumulator::kColumns && kWaves % 4 == 0 &&
         kLayout.waves[1] == 1 && kLayout.tiles_per_wave.rank == 0 && Lhs::kRows % (16 * kWaves) == 0 &&
         Rhs::kRows % 128 == 0;
}();

// Where the 16 columns from `depth` on start, in rows from `row` on.
template <class View>
uint64_t matrix_descriptor(const View& view, int row, int depth) {
  constexpr uint64_t kRowBytes = 2 * View::kColumns, kSwizzle = kRowBytes == 128 ? 1 : 2;
  constexpr uint64_t kFixed = kSwizzle << 62 | (8 * kRowBytes >> 4) << 32 | 1U << 16;
  return kFixed |
         (((lds_address(view.base) & 0x3ffff) >> 4) + (static_cast<uint32_t>(row * kRowBytes + 2 * depth) >> 4));
}

// clang-format off
#define WAVECAST_4(i) "+f"(sums[i]), "+f"(sums[(i) + 1]), "+f"(sums[(i) + 2]), "+f"(sums[(i) + 3])
#define WAVECAST_16(i) WAVECAST_4(i), WAVECAST_4((i) + 4), WAVECAST_4((i) + 8), WAVECAST_4((i) + 12)
#define WAVECAST_WGMMA(types) \
  asm volatile("wgmma.mma_async.sync.aligned.m64n128k16.f32." types " {" \
    "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, %20, %21, " \
    "%22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, " \
    "%42, %43, %44, %45, %46, %47, %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, " \
    "%62, %63 " \
    "}, %64, %65, 1, 1, 1, 0, 0;" \
    : WAVECAST_16(0), WAVECAST_16(16), WAVECAST_16(32), WAVECAST_16(48) : "l"(a), "l"(b) : "memory")
// clang-format on

// Starts to add a product of 64 x 16 and 16 x 128 to the lane's 64 sums.
template <class Element>
void start_product(uint64_t a, uint64_t b, float* sums) {
  if constexpr (std::is_same_v<Element, f16>) {
    WAVECAST_WGMMA("f16.f16");
  } else {
    WAVECAST_WGMMA("bf16.bf16");
  }
}

#undef WAVECAST_4
#undef WAVECAST_16
#undef WAVECAST_WGMMA

template <class Lhs, class Rhs, class Accumulator>
Accumulator multiply_in_lds(const Lhs& a, const Rhs& b, const Accumulator& total) {
  using Frame = typename Accumulator::Frame;
  auto sums = as<Table<float, Frame::kCount>>(total);
  // The instruction's registers are busy from the fence to the wait, so the compiler must touch none in between.
  const auto pin = [&] { Frame::each_register([&](int i) { asm volatile("" : "+f"(sums.at[i])::"memory"); }); };
  const int top = Frame::thread_row() & -64;
  pin();
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
  unrolled<Lhs::kColumns / 16>([&](int step) {
    Frame::template each_register<64>([&](int i) {
      start_product<typename Lhs::Element>(matrix_descriptor(a, top + Frame::kRegisterRow.at[i], 16 * step),
                                           matrix_descriptor(b, Frame::kRegisterColumn.at[i], 16 * step), sums.at + i);
    });
  });
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
  asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
  pin();
  return as<Accumulator>(sums);
}

}  // namespace wave::target

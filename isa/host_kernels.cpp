#include "isa/host_kernels.h"

#include <cstddef>

#include "isa/formats.h"
#include "isa/host_vectors.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace wavecast {
namespace {

#ifdef __x86_64__
[[gnu::target("avx512f")]] void gather_with_avx512(uint32_t* out, const uint32_t* in, const uint32_t* sources,
                                                   int lanes) {
  const uint32_t* upper = in + (lanes - 32);
  const __m512i parts[] = {_mm512_loadu_si512(in), _mm512_loadu_si512(in + 16), _mm512_loadu_si512(upper),
                           _mm512_loadu_si512(upper + 16)};
  for (int first = 0; first < lanes; first += 16) {
    const __m512i picks = _mm512_loadu_si512(sources + first);
    _mm512_storeu_si512(out + first, _mm512_mask_blend_epi32(_mm512_test_epi32_mask(picks, _mm512_set1_epi32(32)),
                                                             _mm512_permutex2var_epi32(parts[0], picks, parts[1]),
                                                             _mm512_permutex2var_epi32(parts[2], picks, parts[3])));
  }
}

[[gnu::target("avx2")]] void gather_with_avx2(uint32_t* out, const uint32_t* in, const uint32_t* sources, int lanes) {
  for (int first = 0; first < lanes; first += 8) {
    const __m256i picks = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(sources + first));
    const __m256i part_of_pick = _mm256_and_si256(picks, _mm256_set1_epi32(lanes - 8));
    __m256i result = _mm256_setzero_si256();
    // Eight neighbours seldom read from more than two parts, so only the parts that they name are visited.
    for (unsigned pending = 0xff; pending != 0;) {
      const auto part = static_cast<int>(sources[first + std::countr_zero(pending)] & (lanes - 8));
      const __m256i is_here = _mm256_cmpeq_epi32(part_of_pick, _mm256_set1_epi32(part));
      const __m256i values =
          _mm256_permutevar8x32_epi32(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(in + part)), picks);
      result = _mm256_blendv_epi8(result, values, is_here);
      pending &= ~_mm256_movemask_ps(_mm256_castsi256_ps(is_here));
    }
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(out + first), result);
  }
}

[[gnu::target("avx2,f16c")]] void unpack_with_f16c(const uint32_t* registers, int count, int lanes, float* rows) {
  const __m256i halves_apart =
      _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15));
  for (int r = 0; r < count; ++r, rows += ptrdiff_t{2} * lanes) {
    for (int first = 0; first < lanes; first += 8, registers += 8) {
      const __m256i pairs = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(registers));
      const __m256i sorted = _mm256_permute4x64_epi64(_mm256_shuffle_epi8(pairs, halves_apart), 0xd8);
      _mm256_storeu_ps(rows + first, _mm256_cvtph_ps(_mm256_castsi256_si128(sorted)));
      _mm256_storeu_ps(rows + lanes + first, _mm256_cvtph_ps(_mm256_extracti128_si256(sorted, 1)));
    }
  }
}
#endif

}  // namespace

void gather_row(uint32_t* out, const uint32_t* in, const uint32_t* sources, int lanes) {
#ifdef __x86_64__
  if (kHostVectors == HostVectors::avx512) return gather_with_avx512(out, in, sources, lanes);
  if (kHostVectors == HostVectors::avx2) return gather_with_avx2(out, in, sources, lanes);
#endif
  for (int lane = 0; lane < lanes; ++lane) out[lane] = in[sources[lane] & (lanes - 1)];
}

void unpack_f16_registers(const uint32_t* registers, int count, int lanes, float* rows) {
#ifdef __x86_64__
  if (kHostVectors >= HostVectors::avx2) return unpack_with_f16c(registers, count, lanes, rows);
#endif
  for (int row = 0; row < 2 * count; ++row) {
    for (int lane = 0; lane < lanes; ++lane) *rows++ = kF16.decode(registers[row / 2 * lanes + lane] >> row % 2 * 16);
  }
}

}  // namespace wavecast

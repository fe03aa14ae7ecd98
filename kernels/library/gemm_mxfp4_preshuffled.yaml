description: MXFP4 GEMM on preshuffled weights and scales, with split-K
kernel: gemm_mxfp4_preshuffled.hip
archs: [gfx1250]
reference: gemm_preshuffled
params:
  M: 1024                 # rows of a and c
  N: 1024                 # columns of c
  K: 1024                 # length of each sum
  BLOCK_M: 128            # a workgroup's tile of c
  BLOCK_N: 128
  BLOCK_K: 256            # depth of one step
  WAVES_M: 2              # the grid of waves on that tile
  WAVES_N: 2
  STAGES: 2               # LDS buffers per operand
  SPLIT_K: 2              # workgroups that share a tile of c
require:
  - min(M, N, K) >= 1
  - N % 16 == 0
  - K % 128 == 0
grid: [cdiv(M, BLOCK_M), cdiv(N, BLOCK_N), SPLIT_K]
block: WAVES_M * WAVES_N * WAVE
args:
  - {name: a, dtype: fp4, shape: [M, K], fill: random}
  - {name: a_scales, dtype: e8m0, shape: [cdiv(M, 16), 16 * K / 32], fill: random}
  - {name: b, dtype: fp4, shape: [N / 16, 16 * K], fill: random}
  - {name: b_scales, dtype: e8m0, shape: [N / 16, 16 * K / 32], fill: random}
  - {name: c, dtype: f32, shape: [M, N], fill: 0, expect: reference, rtol: 1.0e-4, atol: 1.0e-2}
  - {name: m, dtype: i32, value: M}
  - {name: n, dtype: i32, value: N}
  - {name: k, dtype: i32, value: K}

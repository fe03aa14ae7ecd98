description: Rows moved between two lists of indices by TDM gather and scatter
kernel: gather_scatter.hip
archs: [gfx1250]
reference: gather_scatter
params:
  M: 2048                 # rows
  N: 1024                 # columns
  BLOCK_M: 64             # a workgroup's tile
  BLOCK_N: 256
  WAVES: 4
require:
  - min(M, N) >= 1
grid: [cdiv(M, BLOCK_M), cdiv(N, BLOCK_N)]
block: WAVES * WAVE
args:
  - {name: x, dtype: f16, shape: [M, N], fill: random}
  - {name: from, dtype: i32, shape: [M], fill: random, range: [0, M]}
  - {name: to, dtype: i32, shape: [M], fill: permutation}
  - {name: y, dtype: f16, shape: [M, N], expect: reference, atol: 0}
  - {name: m, dtype: i32, value: M}
  - {name: n, dtype: i32, value: N}

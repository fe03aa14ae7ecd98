description: z = x + y
reference: vector_add
require:
  - N >= 1
grid: cdiv(N, BLOCK)
block: WAVES * WAVE
args:
  - {name: x, dtype: f32, shape: [N], fill: random}
  - {name: y, dtype: f32, shape: [N], fill: random}
  - {name: z, dtype: f32, shape: [N], expect: reference, rtol: 1.0e-7}
  - {name: n, dtype: i32, value: N}
arch: sm_90
params:
  BLOCK: 32
  N: 100
  WAVES: 1
kernel: kernel0.ptx
entry: vector_add

# yaml-language-server: $schema=../../../schemas/launch.schema.json
version: 1
description: Every key of a launch file of version 1
kernel: add.s
entry: add
arch: arch.yaml
archs: [gfx950]
params: {N: 100, HALF: N / 2, DTYPE: f32}
require: [N % 2 == 0]
reference: vector_add
ignore: [uncoalesced]
flags: [-O3]
grid: [cdiv(N, WAVE), 1, 1]
block: WAVE
cluster: 1
dynamic_lds: 1024
buffers:
  - {name: x, dtype: DTYPE, file: x.npy}
  - {name: y, dtype: DTYPE, shape: [N], fill: random, range: [-4, 4], seed: 7}
  - {name: order, dtype: i32, shape: N, fill: permutation, address: 0x100000}
launches:
  - args:
      - x
      - y
      - {name: z, dtype: DTYPE, shape: [N], expect: reference, rtol: 1.0e-6, atol: 0}
      - {name: n, dtype: i32, value: N}
  - grid: 1
    args:
      - {name: upper, buffer: x, plus: 4 * HALF}
      - {name: tens, dtype: DTYPE, shape: [HALF], fill: 10}
      - {name: shifted, expect: shifted.npy}
      - {name: n, dtype: i32, value: min(HALF, WAVE), offset: 24}

kernel: scale.hip
arch: gfx950
grid: 16
block: 64
args:
  - {name: x, dtype: f32, shape: [1000], fill: random}
  - {name: y, dtype: f32, shape: [1000]}
  - {name: factor, dtype: f32, value: 3}
  - {name: n, dtype: i32, value: 1000}

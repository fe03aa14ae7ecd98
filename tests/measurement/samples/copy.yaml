kernel: copy.s
arch: mi300x
params: {N: 1048576}
grid: N / 256
block: 256
args:
  - {name: from, dtype: f64, shape: [N], fill: 1}
  - {name: to, dtype: f64, shape: [N]}

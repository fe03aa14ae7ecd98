version: 1
target: sm_90
arch: sm_90
launch: vector_add
parameters: [N=100, BLOCK=32, WAVES=1]
kernels:
  - name: vector_add
    hash: 12286dae7046593594b9fdf8e4398ef5
    file: kernel0.ptx
    checksum: 12286dae7046593594b9fdf8e4398ef5
    most_threads: 32
    argument_bytes: 28
    arguments:
      - {kind: global_buffer, offset: 0, size: 8}
      - {kind: global_buffer, offset: 8, size: 8}
      - {kind: global_buffer, offset: 16, size: 8}
      - {kind: by_value, offset: 24, size: 4}

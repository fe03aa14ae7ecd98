# yaml-language-server: $schema=../../../schemas/arch.schema.json
version: 1
extends: mi350x
target: gfx950
name: sample
description: Every form of an arch file of version 1
chip: {xcds: 2, cus_per_xcd: {value: 10, documented: a data sheet}}
clock:
  peak_mhz: {value: 2000.5, measured: a board}
lds.banks: 32
lds:
  lane_groups:
    read_b64: {value: 0-15 | 16-63, assumed: a guess}
matrix:
  cycles:
    f16_32x32x16: {value: 40, fitted: some timings}
hbm: {bytes: 1e9}

extends: gfx942
description: AMD Instinct MI308X

chip:
  xcds: {value: 4, measured: published device query (80 CUs)}
  cus_per_xcd: {value: 20, measured: published device query (80 CUs)}
clock:
  peak_mhz: {value: 1420, measured: published device query}
  matrix_load_mhz: {value: 1420, assumed: no throttling at this clock}
lds:
  latency: {value: 31, measured: pointer chase on an MI308X}
l1:
  latency: {value: 100, measured: pointer chase on an MI308X}
l2:
  domains: {value: 4, assumed: one per XCD}
  latency: {value: 291, measured: pointer chase on an MI308X}
memory_cache:
  bytes_per_cycle: {value: 4180, assumed: the bandwidth of an MI300X}
hbm:
  latency: {value: 622, measured: pointer chase on an MI308X}

extends: gfx950
description: AMD Instinct MI350X

clock:
  peak_mhz: {value: 2200, documented: CDNA4 white paper}
  matrix_load_mhz: {value: 1340, assumed: the MI355X figure lowered for a 1000 W limit}
accuracy:
  relative_error: {value: 0.3, assumed: no timing is known to come from this product}

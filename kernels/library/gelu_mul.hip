// y = gelu(gate) * up, with the tanh form of GELU.
#include "rows.h"

WAVECAST_KERNEL(WAVES) gelu_mul(const DTYPE* x, DTYPE* y, int n) {
  // (1 + tanh(u)) / 2 is sigmoid(2 u), which goes to 0 or 1 where a quotient of exponentials would give NaN.
  constexpr f32 kTwiceRootOfTwoOverPi = 1.59576912F;
  gated(x, y, n, [=](const Block& g) { return g * sigmoid(kTwiceRootOfTwoOverPi * g * (1 + 0.044715F * g * g)); });
}

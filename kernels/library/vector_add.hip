// z = x + y
#include <wavecast/wave.h>

using namespace wave;

constexpr auto kLayout = coalesced(WAVES, BLOCK, 4);

WAVECAST_KERNEL(WAVES) vector_add(const f32* x, const f32* y, f32* z, int n) {
  const int first = workgroup_id() * BLOCK;
  const auto block_of = [&](auto* data) { return tensor(data, 1, n).at(0, first); };
  store(block_of(z), load<1, BLOCK, kLayout>(block_of(x)) + load<1, BLOCK, kLayout>(block_of(y)));
}

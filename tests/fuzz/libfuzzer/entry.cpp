// Each fuzzer is this file and one target.
#include <cstdint>

#include "tests/fuzz/target.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace wavecast::fuzz;
  accepts(targets().begin()->second, {reinterpret_cast<const char*>(data), size});
  return 0;
}

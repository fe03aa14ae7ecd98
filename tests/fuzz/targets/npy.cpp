// Opens an array file of any format, and decodes each element that it promises.
#include "driver/launch/array_file.h"
#include "tests/fuzz/memory_file.h"
#include "tests/fuzz/target.h"

namespace wavecast::fuzz {
namespace {

void read_array(std::string_view input) {
  const MemoryFile file(input);
  const StoredArray array = open_array("", {file.path()}, "x");
  // Deflation and strides of 0 make honest arrays that are larger than their files.
  if (input.starts_with("PK") && std::max(array.bytes(), array.bytes_spanned()) > 1 << 20) return;
  const Storage data = array.load();
  for (const DType& type : DType::all()) {
    if (!array.element.can_hold(type)) continue;
    const Buffer buffer{array.element.name(), &type, array.shape};
    if (buffer.bytes() > input.size() && !input.starts_with("PK"))
      throw std::logic_error("the array is larger than its file");
    [[maybe_unused]] volatile uint64_t bits = 0;
    for (uint64_t at = 0; at < buffer.bytes(); at += type.bytes) bits = type.bits_at(data.get() + at);
  }
}

const Registration kNpy("npy", read_array);

}  // namespace
}  // namespace wavecast::fuzz

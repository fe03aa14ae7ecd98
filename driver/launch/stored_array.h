// An array in a file of any format: what its elements are, and where they lie.
#pragma once

#include "sim/memory/memory.h"
#include "support/host/snapshot.h"

namespace wavecast {

struct StoredElement {
  char kind = 0;  // NumPy's letter: f, i, u, b, or V for raw bytes
  int bytes = 0;
  const DType* beyond_numpy = nullptr;  // bf16, fp8 and the like, from a format that names them

  // `name` is a dtype's, or "bool".
  static StoredElement named(std::string_view name);
  static StoredElement of(const DType& type);

  // As NumPy says it, such as "float16".
  [[nodiscard]] std::string name() const;
  // Null for raw bytes, which could be any of several dtypes.
  [[nodiscard]] const DType* dtype() const;
  // NumPy has no bf16 or fp8, so integers or raw bytes of the right size hold those.
  [[nodiscard]] bool can_hold(const DType& type) const;
};

struct StoredArray {
  std::string label;  // the file, and the array's name if it has one
  StoredElement element;
  bool big_endian = false;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;  // in elements; none in C order
  std::shared_ptr<Snapshot> snapshot;
  uint64_t offset = 0;  // of the first element in the snapshot

  // Refuses a shape past the limits.
  [[nodiscard]] uint64_t bytes() const;
  // From the first element to the end of the last.
  [[nodiscard]] uint64_t bytes_spanned() const;
  // A private, writable copy in C order.
  [[nodiscard]] Storage load() const;
};

// What the reader of a format with several arrays finds of one.
struct ArchivedArray {
  StoredArray array;  // with no snapshot yet
  Snapshot::Part part;
};

// So many bytes from the start of a file, or all of a shorter one.
using FirstBytes = std::function<std::string(uint64_t count)>;
// Returns the position of the wanted one among the names of a file's arrays, or refuses.
using ArrayChooser = std::function<size_t(const std::vector<std::string>& names)>;

}  // namespace wavecast

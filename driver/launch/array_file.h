// The files that give buffers their contents: .npy, .npz, .safetensors and those of torch.save.
#pragma once

#include <optional>

#include "driver/launch/stored_array.h"

namespace wavecast {

// What `file` and `expect` say: PATH, or PATH:NAME for one array of several.
struct ArrayAddress {
  std::string path;  // as meant_path() gives it
  std::optional<std::string> name;

  // Either part may hold colons, so the files in `folder` decide.
  static ArrayAddress parse(const std::filesystem::path& folder, const std::string& written);
  [[nodiscard]] std::string text() const { return name ? path + ":" + *name : path; }
};

// Checks that the data is all there, but reads a large array only when it is needed. The contents tell the format.
// With no name in the address, it takes the only array, or the one that is named like `buffer`.
StoredArray open_array(const std::filesystem::path& folder, const ArrayAddress& address, std::string_view buffer);

}  // namespace wavecast

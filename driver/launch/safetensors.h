// .safetensors files: the length of a JSON header, that header, and the tensors' bytes.
#pragma once

#include "driver/launch/stored_array.h"

namespace wavecast {

bool starts_like_safetensors(std::string_view start);
ArchivedArray find_in_safetensors(const std::filesystem::path& path, const FirstBytes& first_bytes, uint64_t size,
                                  const ArrayChooser& choose);

}  // namespace wavecast

// What torch.save writes: a zip archive with a pickle, whose tensors are views of storages in other members.
#pragma once

#include "driver/launch/stored_array.h"
#include "driver/launch/zip_archive.h"

namespace wavecast {

bool is_torch_file(const ZipArchive& zip);
// A tensor's name is the keys and indices that lead to it, joined by dots.
ArchivedArray find_in_torch_file(const ZipArchive& zip, const ArrayChooser& choose);

}  // namespace wavecast

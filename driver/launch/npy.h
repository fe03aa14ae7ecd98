// NumPy's .npy and .npz files.
#pragma once

#include "driver/launch/stored_array.h"

namespace wavecast {

class ZipArchive;

// Also if it is cut short within its first bytes.
bool starts_like_npy(std::string_view start);
// Checks that the data is all there in the file's `size` bytes. The array has no snapshot yet.
StoredArray read_npy_header(const FirstBytes& first_bytes, uint64_t size);
ArchivedArray find_in_npz(const ZipArchive& zip, const ArrayChooser& choose);

// Replaces the file only once the new one is whole.
void write_npy(const std::filesystem::path& path, const Buffer& buffer, const uint8_t* data);

}  // namespace wavecast

// The wave API's headers and the kernel library, which the binary carries, and the cache folder that they go to.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

namespace wavecast {

// By their paths in the repository, such as "kernels/library/gemm.hip". The build generates this function.
const std::map<std::string_view, std::string_view>& kernel_sources();

// WAVECAST_CACHE, or else wavecast in the user's cache folder. If that cannot be written, a temporary one.
std::filesystem::path cache_folder();

// A folder that holds kernel_sources() as files. Its name depends on their contents.
std::filesystem::path unpacked_sources();

std::string content_hash(std::string_view text);

// Other processes see either all of the file or none.
void write_atomically(const std::filesystem::path& path, std::string_view contents);

}  // namespace wavecast

#include "tools/compile/sources.h"

#include <unistd.h>

#include <atomic>
#include <boost/uuid/name_generator_sha1.hpp>
#include <boost/uuid/uuid_io.hpp>
#include <cstring>
#include <fstream>

#include "arch/input.h"
#include "isa/text/llvm_tools.h"

namespace wavecast {
namespace {

std::filesystem::path preferred_cache_folder() {
  for (const auto& [variable, below] : {std::pair("WAVECAST_CACHE", "."), std::pair("XDG_CACHE_HOME", "wavecast"),
                                        std::pair("HOME", ".cache/wavecast")}) {
    const char* value = std::getenv(variable);
    if (value != nullptr && *value != 0) return (std::filesystem::absolute(value) / below).lexically_normal();
  }
  return {};
}

}  // namespace

std::filesystem::path cache_folder() {
  std::filesystem::path folder = preferred_cache_folder();
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (!error && access(folder.c_str(), W_OK | X_OK) == 0) return folder;
  static const TemporaryFolder stand_in;
  return stand_in.path("");
}

std::filesystem::path unpacked_sources() {
  static const std::string version = [] {
    std::string everything;
    for (const auto& [path, text] : kernel_sources()) everything += fmt::format("{}\n{}\n{}", path, text.size(), text);
    return content_hash(everything);
  }();
  std::filesystem::path root = cache_folder() / ("sources-" + version);
  for (const auto& [name, text] : kernel_sources()) {
    // The copies are the only ones that reports name, so someone may well have edited one.
    const std::filesystem::path path = root / name;
    std::error_code error;
    if (std::filesystem::is_regular_file(path, error) && read_file(path) == text) continue;
    std::filesystem::create_directories(path.parent_path(), error);
    write_atomically(path, text);
  }
  return root;
}

std::string content_hash(std::string_view text) {
  std::string hash = to_string(boost::uuids::name_generator_sha1(boost::uuids::uuid{})(text.data(), text.size()));
  std::erase(hash, '-');
  return hash;
}

void write_atomically(const std::filesystem::path& path, std::string_view contents) {
  static std::atomic<int> written;
  const std::filesystem::path partial = fmt::format("{}.{}-{}.partial", path.string(), getpid(), written++);
  std::error_code error;
  if (std::ofstream file(partial, std::ios::binary); (file << contents).flush()) {
    std::filesystem::rename(partial, path, error);
  } else {
    error.assign(errno, std::generic_category());
  }
  if (!error) return;
  const std::string cause = error.message();
  std::filesystem::remove(partial, error);
  refuse("cannot write {}: {}", path.string(), cause);
}

}  // namespace wavecast

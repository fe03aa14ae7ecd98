#include "tools/report/source_files.h"

#include <unistd.h>

#include <set>

namespace wavecast {
namespace {

namespace fs = std::filesystem;

// A line table can name any file, and pages and reports get passed around, so only what looks like source code is read.
bool may_show(const fs::path& path) {
  constexpr uintmax_t kMostBytes = 16 << 20;
  static const std::set<std::string> extensions = {".py",  ".hip", ".cu", ".cuh", ".c",   ".cc",
                                                   ".cpp", ".cxx", ".cl", ".h",   ".hh",  ".hpp",
                                                   ".inc", ".inl", ".s",  ".S",   ".asm", ".amdgcn"};
  std::error_code error;
  const fs::path target = fs::canonical(path, error);
  return !error && extensions.contains(target.extension().string()) && fs::is_regular_file(target, error) &&
         fs::file_size(target, error) <= kMostBytes && access(target.c_str(), R_OK) == 0;
}

}  // namespace

// Compiler output often comes from another machine, with its source copied beside it.
std::optional<fs::path> find_source(const fs::path& name, const Report& launch) {
  const fs::path folders[] = {fs::path(launch.inspection.kernel.program->file).parent_path(),
                              fs::path(launch.launch_file).parent_path(), fs::path()};
  for (const fs::path& tail : {name, name.filename()}) {
    for (const fs::path& folder : folders) {
      if (may_show(folder / tail)) return folder / tail;
    }
  }
  return std::nullopt;
}

}  // namespace wavecast

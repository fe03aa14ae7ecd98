#include "tools/report/output_file.h"

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <fstream>

#include "arch/input.h"
#include "tools/compile/sources.h"

namespace wavecast {
namespace {

namespace fs = std::filesystem;

fs::path resolved(const fs::path& path) {
  std::error_code error;
  const fs::path target = fs::weakly_canonical(fs::absolute(path), error);
  return error ? fs::absolute(path) : target;
}

bool is_replaceable(const fs::path& path, const OutputKind& kind) {
  std::string opening(kind.opening.size(), '\0');
  std::ifstream(path, std::ios::binary).read(opening.data(), std::ssize(opening));
  return fs::is_empty(path) || opening == kind.opening ||
         std::ranges::count(kind.extensions, path.extension().string()) > 0;
}

}  // namespace

void check_output_path(const fs::path& path, const OutputKind& kind) {
  if (path.empty()) refuse("the {} needs a file name", kind.noun);
  const auto fail = [&](std::string_view cause) {
    refuse("cannot write the {} to {}: {}", kind.noun, path.string(), cause);
  };
  const fs::path target = resolved(path);
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (fs::is_directory(status) || !path.has_filename()) fail("it names a folder");
  if (error && status.type() != fs::file_type::not_found) fail(error.message());
  if (fs::exists(status) && !fs::is_regular_file(status)) fail("it is not a plain file");
  if (!fs::is_directory(target.parent_path(), error)) fail("its folder does not exist");
  if (access(target.parent_path().c_str(), W_OK | X_OK) != 0) fail(std::strerror(errno));
  if (fs::exists(status) && !is_replaceable(target, kind))
    fail(fmt::format("it holds something else; remove it, or give a name that ends in {}", kind.extensions.front()));
}

void write_output(const fs::path& path, const OutputKind& kind, std::string_view contents) {
  check_output_path(path, kind);
  write_atomically(resolved(path), contents);
}

}  // namespace wavecast

#include "tools/sweep/result_cache.h"

#include <sys/stat.h>

#include "tools/compile/sources.h"
#include "tools/launch_document.h"
#include "tools/report/document.h"
#include "tools/report/json.h"

namespace wavecast {
namespace {

namespace fs = std::filesystem;

// Data can be gigabytes, so it is known by its times. The change time moves even when a copy keeps the other.
std::string stamp(const fs::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return "";
  return fmt::format("{} {} {}.{} {}.{}\n", status.st_ino, status.st_size, status.st_mtim.tv_sec,
                     status.st_mtim.tv_nsec, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

std::string data_stamps(const YAML::Node& node, const fs::path& folder) {
  std::string stamps;
  if (!node) return stamps;
  if (node.IsSequence()) {
    for (const YAML::Node& item : node) stamps += data_stamps(item, folder);
  } else if (node.IsMap()) {
    for (const char* key : {"buffers", "launches", "args"}) stamps += data_stamps(node[key], folder);
    for (const char* key : {"file", "expect"}) stamps += node[key] ? stamp(folder / node[key].Scalar()) : "";
  }
  return stamps;
}

}  // namespace

CachedResult::CachedResult(const Job& job, std::string_view question) {
  const std::string launch_text = read_file(job.file);
  std::string key = fmt::format("{}\n{}\n{}\n{}\n", source_fingerprint(), question, job.file, launch_text);
  key += data_stamps(open_launch_file(job.file).root(), fs::path(job.file).parent_path());
  for (const auto& [name, value] : job.reference_inputs->parameters.declared())
    key += fmt::format("{}={}\n", name, value);
  for (const auto& [name, entry] : job.arch.entries) key += fmt::format("{}={} {}\n", name, entry.value, entry.basis);
  for (const Launch& launch : job.launches) {
    const Program& program = *launch.kernel.program;
    key += program.file + read_file(program.file);
    // A comment in one of these can silence a finding.
    for (const std::string& source : program.source_files) key += stamp(source);
    // Assembly may include other files.
    for (const Instruction& instruction : program.instructions) key += instruction.text;
  }
  path_ = cache_folder() / "results" / content_hash(key);
}

std::optional<boost::json::value> CachedResult::read() const {
  std::error_code error;
  if (!fs::is_regular_file(path_, error)) return std::nullopt;
  // The entry starts with a hash of the rest.
  const std::string text = read_file(path_);
  const size_t end = text.find('\n');
  if (end == std::string::npos || text.substr(0, end) != content_hash(text.substr(end + 1))) return std::nullopt;
  return parse_json(text.substr(end + 1));
}

void CachedResult::write(const boost::json::value& result) const {
  std::error_code ignored;
  fs::create_directories(path_.parent_path(), ignored);
  const std::string text = format_json(result);
  write_atomically(path_, content_hash(text) + "\n" + text);
}

}  // namespace wavecast

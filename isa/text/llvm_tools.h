// Running LLVM's programs. Arguments go to them as they are; no shell is involved.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace wavecast {

// Removed, with its contents, when it goes out of scope.
class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  [[nodiscard]] std::string path(std::string_view name) const { return (path_ / name).string(); }
  // Returns the file's path.
  [[nodiscard]] std::string write(std::string_view name, std::string_view contents) const;

 private:
  std::filesystem::path path_;
};

// Runs a tool such as "llvm-objdump" and returns its standard output. A failure is an InputError with its messages.
// The tool is taken from the folder WAVECAST_LLVM if that is set, and otherwise from PATH, preferring version 22.
std::string run_llvm_tool(std::string_view tool, const std::vector<std::string>& arguments);

}  // namespace wavecast

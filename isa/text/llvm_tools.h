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

// The path of a tool such as "llvm-objdump": in the folder WAVECAST_LLVM if that is set, and otherwise in PATH,
// preferring version 22. Refuses, saying how to install it, if there is none.
std::string find_llvm_tool(std::string_view tool);

struct ToolRun {
  int status = 0;
  std::string output, errors;
};
ToolRun try_llvm_tool(std::string_view tool, const std::vector<std::string>& arguments);

// Returns the tool's standard output. A failure is an InputError with its messages.
std::string run_llvm_tool(std::string_view tool, const std::vector<std::string>& arguments);

}  // namespace wavecast

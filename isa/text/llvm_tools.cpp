#include "isa/text/llvm_tools.h"

#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <cstring>

#include "arch/input.h"

namespace wavecast {

std::string find_llvm_tool(std::string_view tool) {
  const char* chosen = std::getenv("WAVECAST_LLVM");
  const char* path = chosen != nullptr ? chosen : std::getenv("PATH");
  for (const std::string_view version : {"-22", "-23", "-24", ""}) {
    for (const auto folder : split(path != nullptr ? path : "", ":")) {
      std::string candidate = fmt::format("{}/{}{}", folder, tool, version);
      if (access(candidate.c_str(), X_OK) == 0) return candidate;
    }
  }
  refuse("this needs {} from LLVM 22 or later, which is not in {}; on Debian, install clang-22, llvm-22 and lld-22",
         tool, chosen != nullptr ? "the folder that WAVECAST_LLVM names" : "PATH");
}

ProcessResult try_llvm_tool(std::string_view tool, const std::vector<std::string>& arguments) {
  // A macro can expand without end, and the tool would outlive a wavecast that gets SIGKILL.
  constexpr ProcessLimits kLimits{uint64_t{4} << 30, 300};
  std::vector<std::string> words = {find_llvm_tool(tool)};
  words.insert(words.end(), arguments.begin(), arguments.end());
  ProcessResult run = run_process(std::move(words), kLimits);
  if (run.signal == SIGXFSZ) refuse("{} cannot write its output: {}", tool, std::strerror(EFBIG));
  if (run.signal != 0) refuse("{} crashed on this input, or needed more than 4 GB or five minutes", tool);
  return run;
}

std::string run_llvm_tool(std::string_view tool, const std::vector<std::string>& arguments) {
  constexpr size_t kLongestMessage = 4000;
  ProcessResult run = try_llvm_tool(tool, arguments);
  if (run.status != 0) refuse("{} failed:\n{}", tool, trim(std::string_view(run.errors).substr(0, kLongestMessage)));
  return std::move(run.output);
}

}  // namespace wavecast

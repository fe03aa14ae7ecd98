#include "isa/text/llvm_tools.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <fstream>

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

TemporaryFolder::TemporaryFolder() {
  const char* parent = std::getenv("TMPDIR");
  std::string name = fmt::format("{}/wavecast-XXXXXX", parent != nullptr && *parent != 0 ? parent : "/tmp");
  if (mkdtemp(name.data()) == nullptr) refuse("cannot make the temporary folder {}: {}", name, std::strerror(errno));
  path_ = std::filesystem::absolute(name);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string TemporaryFolder::write(std::string_view name, std::string_view contents) const {
  std::ofstream file(path(name), std::ios::binary);
  if (!(file << contents).flush()) refuse("cannot write {}: {}", path(name), std::strerror(errno));
  return path(name);
}

ToolRun try_llvm_tool(std::string_view tool, const std::vector<std::string>& arguments) {
  std::vector<std::string> words = {find_llvm_tool(tool)};
  words.insert(words.end(), arguments.begin(), arguments.end());
  std::vector<char*> argv(words.size() + 1, nullptr);
  for (size_t i = 0; i < words.size(); ++i) argv[i] = words[i].data();

  const TemporaryFolder folder;
  const std::string output = folder.path("output"), errors = folder.path("errors");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, errors.c_str(), O_WRONLY | O_CREAT, 0600);
  pid_t child = 0;
  const int failure = posix_spawn(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) refuse("cannot start {}: {}", words[0], std::strerror(failure));
  // A macro can expand without end, and the tool would outlive a wavecast that is killed.
  constexpr rlimit kMemory{rlim_t{4} << 30, rlim_t{4} << 30}, kProcessorSeconds{300, 300};
  prlimit(child, RLIMIT_DATA, &kMemory, nullptr);
  prlimit(child, RLIMIT_CPU, &kProcessorSeconds, nullptr);
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (WIFSIGNALED(status)) refuse("{} crashed on this input, or needed more than 4 GB or five minutes", tool);
  return {WEXITSTATUS(status), read_file(output), read_file(errors)};
}

std::string run_llvm_tool(std::string_view tool, const std::vector<std::string>& arguments) {
  constexpr size_t kLongestMessage = 4000;
  ToolRun run = try_llvm_tool(tool, arguments);
  if (run.status != 0) refuse("{} failed:\n{}", tool, trim(std::string_view(run.errors).substr(0, kLongestMessage)));
  return std::move(run.output);
}

}  // namespace wavecast

// A folder in the cache that poses as ROCm, with our runtime in it, and the building of programs against it.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "arch/arch.h"

namespace wavecast::hip {

class Toolchain {
 public:
  // `runtime` is our libamdhip64.so. With no clang or no ROCm headers, programs still run, and a build says what it
  // lacks.
  Toolchain(const Arch& arch, int devices, const std::filesystem::path& runtime);

  // Variables to set for a program run under `wavecast hip` (full new values), so that it loads our runtime, and so
  // that hipcc, make and CMake build against it.
  [[nodiscard]] std::map<std::string, std::string> environment() const;

  // Those of them by which ROCm's tools are found. They change nothing for a program that uses none.
  [[nodiscard]] std::map<std::string, std::string> tool_environment() const;

  // Compiles and links, through the cache; returns the executable. A compile error is an InputError with file and line.
  [[nodiscard]] std::filesystem::path build(const std::vector<std::string>& sources,
                                            const std::vector<std::string>& flags) const;

 private:
  [[nodiscard]] std::filesystem::path object_of(const std::string& source, const std::vector<std::string>& flags) const;
  // The start of a command for our hipcc.
  [[nodiscard]] std::vector<std::string> hipcc() const;

  Target target_;
  std::filesystem::path root_, rocm_, origin_;
  std::string machine_;   // for rocminfo
  std::string obstacle_;  // to compiling
};

}  // namespace wavecast::hip

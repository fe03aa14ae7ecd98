// with_toolchain TARGET RUNTIME (run COMMAND... | build SOURCE... [-- FLAG...] | notes PROGRAM)
// The toolchain without the simulator, so that its tests can give it a runtime that only says who it is.
#include <unistd.h>

#include <iostream>

#include "loader/compile/program_assembly.h"
#include "loader/object/bundle.h"
#include "support/input.h"
#include "tools/hip/toolchain/toolchain.h"

int main(int /*count*/, char** words) try {
  using namespace wavecast;
  const Target target = find_target(words[1]).value();
  const hip::Toolchain toolchain(load_arch(words[1]), 1, words[2]);
  const std::string_view action = words[3];
  if (action == "run") {
    for (const auto& [name, value] : toolchain.environment()) setenv(name.c_str(), value.c_str(), 1);
    return execvp(words[4], words + 4);
  }
  if (action == "notes") {
    std::cout << annotated_assembly(unbundle(read_file(words[4]), {"", target}, {})).value_or("").string();
    return 0;
  }
  std::vector<std::string> sources, flags;
  for (words += 4; *words != nullptr && std::string_view(*words) != "--"; ++words) sources.emplace_back(*words);
  for (words += *words != nullptr ? 1 : 0; *words != nullptr; ++words) flags.emplace_back(*words);
  std::cout << toolchain.build(sources, flags).string();
} catch (const std::exception& error) {
  std::cerr << error.what();
  return 2;
}

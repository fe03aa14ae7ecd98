// The few parts of an AMDGPU ELF file that LLVM's tools do not print: symbols, and the bytes that get loaded.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "arch/arch.h"

namespace wavecast {

struct ElfFile {
  struct Symbol {
    std::string name;
    uint64_t address;
    bool is_function;
  };

  std::string processor;  // such as "gfx942"
  bool is_linked = false;
  std::vector<Symbol> symbols;
  std::vector<uint8_t> image;  // from address 0, relocated to `base`

  static ElfFile read(std::string_view bytes, uint64_t base);
};

bool is_code_object(std::string_view bytes);
// hipcc wraps the code objects of its targets in a bundle. Anything else is returned as it is.
std::string_view unbundle(std::string_view bytes, std::optional<Target> target);

}  // namespace wavecast

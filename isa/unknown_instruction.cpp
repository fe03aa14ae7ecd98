#include "isa/unknown_instruction.h"

#include <algorithm>

#include "isa/mnemonics.h"

namespace wavecast {

std::string suggest_mnemonic(std::string_view unknown, Target target) {
  std::vector<std::string> known;
  for (const auto& entry : target_mnemonics(target)) known.emplace_back(entry.first);
  std::ranges::sort(known);
  return did_you_mean(unknown, known);
}

}  // namespace wavecast

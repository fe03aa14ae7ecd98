#pragma once

#include <array>

#include "arch/arch.h"

namespace wavecast::fuzz {

// Loaded once, for that takes longer than most inputs do.
inline const Arch& machine_for(Target target) {
  static const std::array machines = {load_arch("gfx942"), load_arch("gfx950"), load_arch("gfx1250")};
  return machines[static_cast<int>(target)];
}

// The target that `text` mentions.
inline Target target_in(std::string_view text) {
  for (const Target target : kTargets) {
    if (text.find(target_name(target)) != std::string_view::npos) return target;
  }
  return kTargets[0];
}

}  // namespace wavecast::fuzz

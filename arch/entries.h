// Machine files as flat maps from dotted keys to values, with `extends` followed.
#pragma once

#include "arch/arch.h"

namespace wavecast {

using ArchEntries = std::map<std::string, ArchEntry>;

ArchEntries read_arch_entries(const std::string& name_or_path, const std::filesystem::path& folder);

// Takes KEY=VALUE, as --set gives it.
void apply_override(const std::string& assignment, ArchEntries& entries);

// Refuses what is no target. A target's letter case and features, as in gfx942:xnack-, do not matter.
Target target_named(std::string_view name);

}  // namespace wavecast

// Machine files as flat maps from dotted keys to values, with `extends` followed.
#pragma once

#include "arch/arch.h"

namespace wavecast {

using ArchEntries = std::map<std::string, ArchEntry>;

ArchEntries read_arch_entries(const std::string& name_or_path, const std::filesystem::path& folder);

}  // namespace wavecast

// The source files that a kernel's line table names.
#pragma once

#include "tools/report/report.h"

namespace wavecast {

std::optional<std::filesystem::path> find_source(const std::filesystem::path& name, const Report& launch);

}  // namespace wavecast

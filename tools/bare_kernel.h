// A kernel that is named directly, with no launch file: by `inspect`, or by a Launch in Python or C++.
#pragma once

#include "isa/kernel.h"
#include "tools/parameters.h"

namespace wavecast {

// Compiles it if need be. A parameter that its source does not use gets a notice.
Kernel load_bare_kernel(const std::filesystem::path& path, const KernelChoice& choice, const Parameters& parameters,
                        std::vector<std::string> flags = {});

}  // namespace wavecast

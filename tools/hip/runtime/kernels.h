// Executes, checks and times the launches of a program.
#pragma once

#include "tools/hip/runtime/runtime.h"

namespace wavecast::hip {

// Unset if the kernel waits for a value that is not there yet. It has then left no trace, unless it takes turns.
std::optional<Outcome> run_kernel(const Turn& turn, const KernelWork& work);

}  // namespace wavecast::hip

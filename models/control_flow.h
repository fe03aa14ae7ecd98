// Which instruction can follow which.
#pragma once

#include "isa/kernel.h"

namespace wavecast {

// Indices count from the kernel's first instruction. A call is taken to return; an indirect jump leads nowhere.
boost::container::static_vector<uint32_t, 2> successors(const Kernel& kernel, uint32_t index);

// For each of the kernel's instructions, whether it lies between a backward branch and its target.
std::vector<bool> instructions_in_loops(const Kernel& kernel);

}  // namespace wavecast

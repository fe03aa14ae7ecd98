// The allocations that a launch is given. A launch costs time for each, and most need only those that their arguments
// point to.
#pragma once

#include "tools/hip/runtime/runtime.h"

namespace wavecast::hip {

// Thrown out of a launch that follows a pointer to memory which it was not given.
struct Unreached : std::exception {};

std::vector<MemoryRef> memory_named_by(const Turn& turn, const KernelWork& work);
std::vector<MemoryRef> all_reachable(const Turn& turn, const KernelWork& work);

// Pinned, managed or registered memory.
bool names_host_memory(const Runtime& runtime, const Work& work);

// For a run beside the real one. They work on the same bytes, through the same journals.
std::vector<Buffer> buffers_of(const std::vector<MemoryRef>& given);

// `has_faulted` is set once the kernel has touched an address at which a GPU has no page.
GlobalMemory global_memory(const Turn& turn, const std::vector<MemoryRef>& given, bool is_all,
                           std::atomic<bool>& has_faulted);

}  // namespace wavecast::hip

// Checks a kernel's accesses against the blocks that malloc has given on the device.
//
// ROCm's allocator runs as it is, but is asked for a little more than the program wants. Which bytes are the program's
// is noted behind the heap, in the same allocation, so that undoing a launch undoes that too.
#pragma once

#include "sim/launch/heap.h"
#include "sim/observer.h"
#include "tools/hip/runtime/address_space.h"

namespace wavecast::hip {

inline constexpr uint64_t kHeapGranule = 8;  // every block starts at a multiple
inline constexpr uint64_t kWatchedHeapBytes = kHeapBytes + kHeapBytes / kHeapGranule;

// `memory` need not be constructed yet.
ObserverFactory watch_heap_blocks(const AddressSpace& memory, bool is_checked);

}  // namespace wavecast::hip

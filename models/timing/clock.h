// The shader clock that the power limit allows.
#pragma once

#include "arch/arch.h"
#include "models/timing/vocabulary.h"

namespace wavecast {

// `busy` is what each of the `active_units` does in `cycles`.
double sustained_clock_mhz(const Arch& arch, const ResourceCycles& busy, Cycles cycles, int active_units);

}  // namespace wavecast

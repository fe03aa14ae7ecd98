// The LDS instructions that move a tile between two layouts, and their bank conflicts.
#pragma once

#include "isa/layout/lds_access.h"
#include "models/lds_banks.h"

namespace wavecast {

struct TileTransfer {
  int bytes = 0;  // per lane and instruction
  bool transposing = false;
  int instructions = 0;  // per wave
  BankCost cost;         // over all waves
};

// They are the ones that the wave API's load() and store() use.
TileTransfer lds_transfer(const layout::RegisterLayout& tile, const layout::LdsLayout& lds, int element_bits,
                          bool writes, const Arch& arch);

}  // namespace wavecast

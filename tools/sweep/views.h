// A sweep's document as a table for the terminal, and as CSV.
#pragma once

#include "tools/report/document.h"

namespace wavecast {

inline constexpr int kUsualSweepRows = 50;

// The table shows the `most_rows` fastest variants, and each machine's best.
std::string sweep_text(Node sweep, size_t most_rows = kUsualSweepRows);
std::string sweep_csv(Node sweep);

}  // namespace wavecast

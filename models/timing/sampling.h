// Which workgroups the timed scheduler runs, to stand for the whole grid.
#pragma once

#include "models/timing/timed_run.h"

namespace wavecast {

struct Sampling {
  std::vector<TimedPlan> plans;    // one for each compute unit that is simulated
  uint64_t clusters_per_unit = 1;  // on the busiest
  int active_units = 1;
  // Every workgroup starts at once, so the slowest unit sets the time. Otherwise the dispatcher evens the units out.
  bool single_round = true;
};

Sampling choose_sample(const Dispatch& dispatch, int workgroups_per_cu, uint64_t instructions_per_cluster);

}  // namespace wavecast

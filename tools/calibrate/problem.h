// What a fit works on: measured launches, the numbers that may change, and the model between them.
#pragma once

#include "tools/calibrate/unknowns.h"
#include "tools/launch_file.h"

namespace wavecast {

// Every time depends on this one, whatever an observation lists.
inline constexpr std::string_view kLaunchCostKey = "dispatch.launch_cycles";

struct Observation {
  std::string name;
  Job job;
  std::vector<double> medians_us;  // of each measurement of it
  std::vector<std::string> keys;   // the numbers that its time may depend on

  [[nodiscard]] double measured_us() const;
};

using Values = std::vector<double>;  // one for each unknown

// The time of all of a job's launches on `arch`; infinite if one does not end.
struct PredictedTime {
  double microseconds = 0, launch_share = 0;
};
PredictedTime predict_time(const Job& job, const Arch& arch);

// Runs action(0) to action(count - 1) on that many threads, and passes the first exception on.
void for_each_index(size_t count, int threads, const std::function<void(size_t)>& action);

struct Problem {
  struct Trial {
    Values values;
    std::vector<size_t> observations;
  };

  Machine machine;
  std::vector<Unknown> unknowns;
  std::vector<Observation> observations;
  int threads = 1;

  [[nodiscard]] Arch arch_at(const Values& values) const;
  // For each trial, the times of its observations.
  [[nodiscard]] std::vector<std::vector<PredictedTime>> predict(const std::vector<Trial>& trials) const;
};

}  // namespace wavecast

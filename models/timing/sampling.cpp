#include "models/timing/sampling.h"

#include <cmath>
#include <numbers>

namespace wavecast {

Sampling choose_sample(const Dispatch& dispatch, int workgroups_per_cu, uint64_t instructions_per_cluster) {
  constexpr uint64_t kInstructionBudget = 1'000'000, kMostUnits = 4, kMostRounds = 24;
  const uint64_t members = volume(dispatch.launch.cluster), total = dispatch.cluster_count();
  const uint64_t units = std::min(total, std::max<uint64_t>(1, dispatch.arch.compute_units() / members));
  const uint64_t resident = workgroups_per_cu;
  Sampling sampling;
  const uint64_t queue = sampling.clusters_per_unit = (total + units - 1) / units;
  sampling.single_round = queue <= resident;
  sampling.active_units = static_cast<int>(units * members);
  // Units that run out of work early leave their bandwidth and power to the rest.
  const auto rivals = static_cast<int>((total + queue - 1) / queue * members);

  // Whole rounds are left out of a long queue, so that its last, partial round keeps its shape.
  const uint64_t affordable =
      std::max<uint64_t>(1, kInstructionBudget / std::max<uint64_t>(instructions_per_cluster, 1));
  const uint64_t rounds = std::clamp<uint64_t>(affordable / resident / 2, 1, kMostRounds);
  const uint64_t length = std::min(queue, rounds * resident + queue % resident);
  const uint64_t plans =
      std::min(units, std::clamp<uint64_t>(affordable / length, sampling.single_round ? 2 : 1, kMostUnits));

  for (uint64_t p = 0; p < plans; ++p) {
    TimedPlan& plan =
        sampling.plans.emplace_back(TimedPlan{{}, workgroups_per_cu, rivals, dispatch.arch.clock.peak_mhz});
    const uint64_t unit = plans > 1 ? p * (units - 1) / (plans - 1) : 0;
    for (uint64_t i = 0; i < length; ++i) {
      if (sampling.single_round) {
        if (unit + i * units < total) plan.clusters.push_back(unit + i * units);
        continue;
      }
      // One from each stretch of the grid. Steps of the golden ratio never fall in line with its rows.
      const uint64_t stretch = total / length;
      const double within = std::fmod(static_cast<double>(p * length + i) * std::numbers::phi, 1.0);
      plan.clusters.push_back(i * total / length + static_cast<uint64_t>(within * static_cast<double>(stretch)));
    }
  }
  return sampling;
}

}  // namespace wavecast

#include "models/timing/bystanders.h"

namespace wavecast {

Bystanders::Bystanders(const Dispatch& dispatch, const std::vector<uint64_t>& sampled,
                       const ClusterRunner::Settings& settings)
    : dispatch_(dispatch), shared_(dispatch), settings_(settings), started_(sampled.begin(), sampled.end()) {}

bool Bystanders::run(ClusterRunner& runner) {
  const std::function<bool()> always = [] { return true; };
  const auto outcome = runner.resume(always, always);
  return outcome == ClusterRunner::Outcome::finished || outcome == ClusterRunner::Outcome::failed;
}

bool Bystanders::advance(uint64_t waiting_cluster) {
  const uint64_t total = dispatch_.cluster_count();
  uint64_t fresh = 0;
  for (uint64_t distance = 1; fresh < batch_ && started_.size() < total; ++distance) {
    for (const uint64_t index : {waiting_cluster - distance, waiting_cluster + distance}) {
      if (index >= total || !started_.insert(index).second) continue;
      ++fresh;
      waiting_.emplace_back(dispatch_, shared_, settings_).start(index);
      if (run(waiting_.back())) waiting_.pop_back();
    }
  }
  // Doubling keeps the sampled wave's extra polls few when it waits for the whole grid.
  if (fresh > 0) batch_ *= 2;
  bool changed = fresh > 0;
  waiting_.remove_if([&](ClusterRunner& runner) {
    const uint64_t changes = runner.cluster.global_changes;
    const bool ended = run(runner);
    changed |= ended || runner.cluster.global_changes != changes;
    return ended;
  });
  return changed;
}

}  // namespace wavecast

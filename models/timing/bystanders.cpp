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

bool Bystanders::retry_waiting() {
  bool changed = false;
  const auto retry = [&](uint64_t index) {
    ClusterRunner& runner = waiting_.at(index);
    const uint64_t changes = runner.cluster.global_changes;
    const bool ended = run(runner);
    changed |= ended || runner.cluster.global_changes != changes;
    if (ended) waiting_.erase(index);
  };
  // Chains of waits run along the grid, so a pass in each direction unwinds one of any length.
  for (const bool backward : {false, true}) {
    std::vector<uint64_t> order;
    order.reserve(waiting_.size());
    for (const auto& entry : waiting_) order.push_back(entry.first);
    if (backward) std::ranges::reverse(order);
    std::ranges::for_each(order, retry);
  }
  return changed;
}

bool Bystanders::advance(uint64_t waiting_cluster) {
  const uint64_t total = dispatch_.cluster_count();
  std::set<uint64_t> fresh;
  for (uint64_t distance = 1; fresh.size() < batch_ && started_.size() < total; ++distance) {
    for (const uint64_t index : {waiting_cluster - distance, waiting_cluster + distance}) {
      if (index < total && started_.insert(index).second) fresh.insert(index);
    }
  }
  for (const uint64_t index : fresh) {
    ClusterRunner& runner = waiting_.try_emplace(index, dispatch_, shared_, settings_).first->second;
    runner.start(index);
    if (run(runner)) waiting_.erase(index);
  }
  // Doubling keeps the sampled wave's extra polls few when it waits for the whole grid.
  if (!fresh.empty()) batch_ *= 2;
  return retry_waiting() || !fresh.empty();
}

}  // namespace wavecast

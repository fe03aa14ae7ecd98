#include "models/timing/verdict.h"

#include <numeric>

namespace wavecast {
namespace {

Cycles total_of(const InstructionCost& cost) {
  return std::accumulate(cost.stalls.begin(), cost.stalls.end(), cost.issue);
}

}  // namespace

void attribute_time(const Program& program, const std::vector<InstructionCost>& costs, Timing& timing) {
  struct Line {
    InstructionCost cost;
    size_t costliest = 0;
  };
  std::map<std::pair<std::string, int>, Line> lines;
  InstructionCost all;
  for (size_t index = 0; index < costs.size(); ++index) {
    if (total_of(costs[index]) == 0) continue;
    const FilePlace place = program.source_place(program.instructions[index]);
    Line& line = lines.try_emplace({place.file, place.line}, Line{{}, index}).first->second;
    if (total_of(costs[index]) > total_of(costs[line.costliest])) line.costliest = index;
    line.cost += costs[index];
    all += costs[index];
  }
  const Cycles whole = std::max(total_of(all), 1.0);
  timing.costs = std::make_shared<const std::vector<InstructionCost>>(costs);
  timing.issue_share = all.issue / whole;
  std::ranges::transform(all.stalls, timing.stall_shares.begin(), [&](Cycles cycles) { return cycles / whole; });
  for (const auto& [place, line] : lines) {
    const auto* worst = std::ranges::max_element(line.cost.stalls);
    timing.lines.push_back({{place.first, place.second},
                            program.instructions[line.costliest].text,
                            total_of(line.cost) / whole,
                            *worst > line.cost.issue ? kStallNames[worst - line.cost.stalls.begin()] : "issue"});
  }
  std::ranges::stable_sort(timing.lines, std::greater<>{}, &LineCost::share);
}

std::string_view name_bottleneck(const Timing& timing, double launch_share) {
  // A resource that is busy this much of the kernel's own time is what the waves are really waiting for.
  constexpr double kSaturated = 0.6, kMostlyLaunch = 0.5, kHeavySpills = 0.2;
  if (launch_share > kMostlyLaunch) return "launch";
  const auto share = [&](auto... causes) { return (timing.stall_shares[static_cast<int>(causes)] + ...); };
  if (share(Stall::spill_wait) > kHeavySpills) return "spills";
  const auto* busiest = std::ranges::max_element(timing.utilization);
  if (*busiest > kSaturated * (1 - launch_share)) return kResourceNames[busiest - timing.utilization.begin()];

  using enum Stall;
  const std::pair<double, std::string_view> waits[] = {
      {share(memory_wait, spill_wait, scalar_wait, tdm_wait, memory_busy), "memory-latency"},
      {share(lds_wait, lds_busy), "lds-latency"},
      // Waves mostly wait at a barrier for another wave's stall, so that counts for half.
      {share(barrier, sleep) / 2, "barrier"},
      {timing.issue_share + share(dependency, branch, matrix_busy, valu_busy, salu_busy), "issue"}};
  return std::ranges::max_element(waits)->second;
}

double speedup_if_lifted(const Timing& timing, double launch_share) {
  double remaining = 0;
  for (size_t resource = 0; resource < kResourceNames.size(); ++resource) {
    if (kResourceNames[resource] != timing.bottleneck) remaining = std::max(remaining, timing.utilization[resource]);
  }
  remaining = timing.bottleneck == "launch" ? 1 - launch_share : remaining + launch_share;
  return 1 / std::clamp(remaining, 1 / static_cast<double>(timing.cycles), 1.0);
}

}  // namespace wavecast

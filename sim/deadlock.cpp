#include "sim/deadlock.h"

#include <fmt/ranges.h>

namespace wavecast {
namespace {

std::string activity(const Workgroup& workgroup, const ResidentWave& wave) {
  if (wave.state == ResidentWave::State::done) return "ended";
  const std::string place = workgroup.dispatch.program.source_place(*wave.latest).text();
  if (wave.state == ResidentWave::State::running) return "looping at " + place;
  const bool is_named = wave.waits_in == BarrierScope::named;
  const bool is_cluster = wave.waits_in == BarrierScope::cluster;
  const Workgroup::Barrier& barrier =
      is_cluster ? workgroup.cluster.barrier : workgroup.barrier(is_named ? wave.joined_barrier : 0);
  const std::string which = is_named ? fmt::format("named barrier {}", wave.joined_barrier)
                                     : (is_cluster ? "the cluster barrier" : "the workgroup barrier");
  return fmt::format("waiting at {} for {}, which has {} of {} signals", place, which, barrier.signals,
                     barrier.members);
}

}  // namespace

void report_stuck(Cluster& cluster, std::string_view kind, const std::string& headline) {
  const Workgroup& workgroup =
      *std::ranges::find_if(cluster.workgroups, [](const Workgroup& member) { return member.live_waves() > 0; });
  std::map<std::string, std::vector<uint32_t>> waves_by_activity;
  std::vector<const Instruction*> places;
  for (const ResidentWave& wave : workgroup.waves) {
    auto& waves = waves_by_activity[activity(workgroup, wave)];
    if (waves.empty() && wave.state != ResidentWave::State::done) places.push_back(wave.latest);
    waves.push_back(wave.index_in_workgroup);
  }
  std::vector<std::string> groups;
  groups.reserve(waves_by_activity.size());
  for (const auto& [doing, waves] : waves_by_activity) {
    groups.push_back(fmt::format("wave{} {} {}", waves.size() > 1 ? "s" : "", fmt::join(waves, ", "), doing));
  }
  cluster.findings.add(kind, workgroup.dispatch.program, places,
                       [&] { return fmt::format("{} {}: {}", workgroup.name(), headline, join(groups, "; ")); });
}

}  // namespace wavecast

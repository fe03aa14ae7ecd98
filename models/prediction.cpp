#include "models/prediction.h"

#include <cmath>

#include "models/timing/clock.h"
#include "models/timing/sampling.h"
#include "models/timing/timeline.h"
#include "models/timing/verdict.h"

namespace wavecast {
namespace {

struct Sample {
  Sampling sampling;
  std::vector<TimedResult> results;
  Findings failure;

  [[nodiscard]] const Instruction* steered_by_unknown() const {
    const auto found =
        std::ranges::find_if(results, [](const TimedResult& result) { return result.steered_by_unknown != nullptr; });
    return found == results.end() ? nullptr : found->steered_by_unknown;
  }
};

Sample simulate(const Launch& launch, std::span<const Buffer> buffers, const Arch& arch, int workgroups_per_cu,
                const ClusterRunner::Settings& settings, bool records_timeline) {
  std::optional<Dispatch> dispatch;
  const auto fresh_memory = [&] {
    dispatch.emplace(launch, arch, GlobalMemory(buffers, GlobalMemory::Contents::stand_in));
  };
  fresh_memory();
  const uint64_t resident =
      std::max<uint64_t>(1, static_cast<uint64_t>(workgroups_per_cu) * arch.compute_units() / volume(launch.cluster));
  Traffic traffic = estimate_traffic(*dispatch, resident, settings);
  Sample sample{
      choose_sample(*dispatch, workgroups_per_cu, traffic.instructions_per_cluster), {}, std::move(traffic.failure)};
  const auto run = [&](const TimedPlan& plan) {
    // Flags and counters must start each run as the launch finds them.
    if (SharedAccesses(*dispatch).any()) fresh_memory();
    TimedResult result = run_timed(*dispatch, plan, traffic, settings);
    if (!result.finished) sample.failure = result.findings;
    return result;
  };
  if (!sample.failure.list().empty()) return sample;

  // How many cycles memory takes depends on the clock, so one round of workgroups is run first to find it.
  TimedPlan pilot = sample.sampling.plans.front();
  pilot.clusters.resize(std::min<size_t>(pilot.clusters.size(), pilot.resident));
  const TimedResult round = run(pilot);
  const double rounds = std::ceil(static_cast<double>(sample.sampling.clusters_per_unit) / pilot.resident);
  const double clock_mhz = sustained_clock_mhz(
      arch, round.busy, std::max(1.0, round.cycles + arch.dispatch.launch_cycles / rounds), pilot.active_units);
  for (TimedPlan& plan : sample.sampling.plans) {
    plan.clock_mhz = clock_mhz;
    plan.records_timeline = records_timeline;
    if (sample.failure.list().empty()) sample.results.push_back(run(plan));
  }
  return sample;
}

// The time of the busiest unit's whole queue, and how busy its resources are meanwhile.
std::pair<Cycles, ResourceCycles> extrapolate(const Sample& sample) {
  if (sample.sampling.single_round) {
    const TimedResult& slowest = *std::ranges::max_element(sample.results, {}, &TimedResult::cycles);
    return {slowest.cycles, slowest.busy};
  }
  const auto simulated = static_cast<double>(sample.sampling.plans.front().clusters.size() * sample.results.size());
  const double scale = static_cast<double>(sample.sampling.clusters_per_unit) / simulated;
  std::pair<Cycles, ResourceCycles> sum{};
  for (const TimedResult& result : sample.results) {
    sum.first += result.cycles * scale;
    for (size_t r = 0; r < result.busy.size(); ++r) sum.second[r] += result.busy[r] * scale;
  }
  return sum;
}

std::vector<InstructionCost> summed_costs(const Sample& sample) {
  std::vector<InstructionCost> costs(sample.results.front().costs.size());
  for (const TimedResult& result : sample.results) {
    for (size_t index = 0; index < costs.size(); ++index) costs[index] += result.costs[index];
  }
  return costs;
}

void summarize(const Sample& sample, const Launch& launch, const Arch& arch, Prediction& prediction) {
  const Program& program = *launch.kernel.program;
  uint64_t simulated = 0;
  for (const TimedPlan& plan : sample.sampling.plans) simulated += plan.clusters.size() * volume(launch.cluster);
  const double scale = static_cast<double>(volume(launch.grid)) / static_cast<double>(simulated);
  const auto scaled = [&](uint64_t count) {
    return static_cast<uint64_t>(std::min(std::round(static_cast<double>(count) * scale), 0x1p62));
  };
  prediction.assumptions.push_back(fmt::format(
      "{} of {} workgroups were simulated in time, on {} compute unit(s); the rest are taken to be like them",
      simulated, volume(launch.grid), sample.results.size() * volume(launch.cluster)));

  Timing& timing = prediction.timing.emplace();
  const std::vector<InstructionCost> costs = summed_costs(sample);
  uint64_t instructions = 0;
  for (size_t index = 0; index < costs.size(); ++index) {
    instructions += costs[index].count;
    timing.executions.push_back(static_cast<double>(costs[index].count) * scale);
    const auto& matrix = program.instructions[index].matrix;
    if (matrix) timing.matrix_operations += static_cast<double>(costs[index].count * matrix->operations) * scale;
  }
  prediction.wave_instructions = scaled(instructions);
  for (const TimedResult& result : sample.results) {
    timing.l2.add(result.l2, scale);
    for (const auto& [index, entry] : result.lds.by_instruction) {
      prediction.lds.add(
          index, {scaled(entry.accesses), scaled(entry.cycles), scaled(entry.conflict_cycles), entry.worst_ways});
    }
  }

  const auto [kernel_cycles, busy] = extrapolate(sample);
  const Cycles cycles =
      std::max(1.0, std::ceil(kernel_cycles + sample.results.front().write_back_cycles + arch.dispatch.launch_cycles));
  timing.cycles = static_cast<uint64_t>(std::min(cycles, 0x1p62));
  timing.active_units = sample.sampling.active_units;
  std::ranges::transform(busy, timing.utilization.begin(), [&](Cycles used) { return std::min(1.0, used / cycles); });
  timing.clock_mhz = sustained_clock_mhz(arch, busy, cycles, sample.sampling.plans.front().active_units);
  timing.relative_error = arch.accuracy.relative_error;
  timing.hbm_bytes = std::round(busy[static_cast<int>(Resource::hbm)] / sample.sampling.plans.front().clock_mhz *
                                arch.hbm.gb_per_second * arch.hbm.efficiency * 1000);
  timing.microseconds = static_cast<double>(timing.cycles) / timing.clock_mhz;
  attribute_time(program, costs, timing);
  if (const auto& timeline = std::ranges::max_element(sample.results, {}, &TimedResult::cycles)->timeline) {
    timeline->costs = costs;
    timing.timeline = timeline;
  }
  timing.bottleneck = name_bottleneck(timing, arch.dispatch.launch_cycles / cycles);
  timing.speedup_if_lifted = speedup_if_lifted(timing, arch.dispatch.launch_cycles / cycles);
}

void note_assumptions(const Sample& sample, const Program& program, const Arch& arch,
                      std::vector<std::string>& assumptions) {
  if (const Instruction* steered = sample.steered_by_unknown()) {
    assumptions.push_back(
        fmt::format("the {} at {} depends on data that the prediction lacks (a buffer without contents, or an atomic's "
                    "answer), so real data may take another time",
                    steered->unit == Unit::branch ? "branch" : "address", program.source_place(*steered).text()));
  }
  if (std::ranges::any_of(sample.results, &TimedResult::waited_for_others)) {
    assumptions.emplace_back(
        "workgroups wait for each other; those outside the sample are taken to be ready when asked");
  }
  assumptions.emplace_back("the caches start cold, and code stays cached once it is fetched");
  const bool is_validated = arch.entries.at("accuracy.relative_error").basis != "assumed";
  const auto assumed =
      std::ranges::count(arch.entries, "assumed", [](const auto& entry) { return entry.second.basis; });
  assumptions.push_back(fmt::format("{} numbers of {} are assumed ('wavecast arch {}' lists them){}", assumed,
                                    arch.name, arch.name,
                                    is_validated ? "" : ", and no prediction for it was compared with a measurement"));
}

}  // namespace

Prediction predict(const Launch& launch, std::span<const Buffer> buffers, const Arch& arch, const Occupancy& occupancy,
                   uint64_t instruction_limit, bool records_timeline) {
  const Program& program = *launch.kernel.program;
  Sample sample =
      simulate(launch, buffers, arch, occupancy.workgroups_per_cu, {instruction_limit, true}, records_timeline);
  const bool has_matrix = std::ranges::count(program.instructions, Unit::matrix, &Instruction::unit) > 0;
  if (has_matrix && (sample.steered_by_unknown() != nullptr || !sample.failure.list().empty())) {
    sample = simulate(launch, buffers, arch, occupancy.workgroups_per_cu, {instruction_limit, false}, records_timeline);
  }
  Prediction prediction;
  if (sample.failure.list().empty()) {
    summarize(sample, launch, arch, prediction);
    // An address that is made up proves nothing by lying out of bounds.
    for (TimedResult& result : sample.results) {
      if (sample.steered_by_unknown() == nullptr) prediction.findings.merge(std::move(result.findings));
    }
  } else {
    prediction.findings = sample.failure;
  }
  note_assumptions(sample, program, arch, prediction.assumptions);
  return prediction;
}

}  // namespace wavecast

#include "tools/calibrate/problem.h"

#include <atomic>
#include <future>

#include "models/kernel_profile.h"
#include "models/prediction.h"
#include "sim/executor.h"
#include "tools/measurement/measurement.h"

namespace wavecast {

double Observation::measured_us() const { return spread_of(medians_us).median; }

PredictedTime predict_time(const Job& job, const Arch& arch) {
  double microseconds = 0, launch_us = 0;
  for (const Launch& launch : job.launches) {
    const Occupancy occupancy =
        kernel_occupancy(launch.kernel, static_cast<int>(volume(launch.block)), launch.dynamic_lds, arch);
    const auto timing =
        predict(launch, job.buffers, arch, occupancy, {ExecutionOptions::kDefaultInstructionLimit}).timing;
    if (!timing) return {std::numeric_limits<double>::infinity()};
    microseconds += timing->microseconds;
    launch_us += arch.dispatch.launch_cycles / timing->clock_mhz;
  }
  return {microseconds, launch_us / microseconds};
}

void for_each_index(size_t count, int threads, const std::function<void(size_t)>& action) {
  std::atomic<size_t> next = 0;
  std::vector<std::future<void>> workers;
  while (workers.size() < std::min<size_t>(count, threads)) {
    workers.push_back(std::async(threads > 1 ? std::launch::async : std::launch::deferred, [&] {
      for (size_t index = next++; index < count; index = next++) action(index);
    }));
  }
  for (std::future<void>& worker : workers) worker.get();
}

Arch Problem::arch_at(const Values& values) const {
  std::vector<std::string> settings;
  for (size_t i = 0; i < unknowns.size(); ++i) {
    if (values[i] != unknowns[i].start) settings.push_back(unknowns[i].key + "=" + unknowns[i].text(values[i]));
  }
  return machine.load(settings);
}

std::vector<std::vector<PredictedTime>> Problem::predict(const std::vector<Trial>& trials) const {
  std::vector<Arch> archs(trials.size());
  std::vector<std::vector<PredictedTime>> times;
  std::vector<std::pair<size_t, size_t>> tasks;
  for (size_t trial = 0; trial < trials.size(); ++trial) {
    const size_t count = trials[trial].observations.size();
    if (count > 0) archs[trial] = arch_at(trials[trial].values);
    times.emplace_back(count);
    for (size_t place = 0; place < count; ++place) tasks.emplace_back(trial, place);
  }
  for_each_index(tasks.size(), threads, [&](size_t task) {
    const auto [trial, place] = tasks[task];
    times[trial][place] = predict_time(observations[trials[trial].observations[place]].job, archs[trial]);
  });
  return times;
}

}  // namespace wavecast

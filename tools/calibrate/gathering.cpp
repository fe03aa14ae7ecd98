#include "tools/calibrate/gathering.h"

#include <random>

#include "tools/library/library.h"
#include "tools/measurement/inputs.h"
#include "tools/measurement/matching.h"
#include "tools/native/native.h"

namespace wavecast {
namespace {

// The share of the progress line that measuring gets.
constexpr double kMeasuringShare = 0.25;

// A benchmark at sizes of one's own depends on all that the suite's of the same kernel do.
void name_from_suite(const Measurement& measurement, const std::vector<Benchmark>& suite, Observation& observation) {
  observation.name = launch_label(measurement.launch, measurement.parameters);
  if (measurement.launch != kCalibrationLaunch) return;
  const auto is_given = [&](const std::string& one) { return std::ranges::count(measurement.parameters, one) != 0; };
  for (const Benchmark& benchmark : suite) {
    if (std::ranges::is_permutation(benchmark.parameters, measurement.parameters)) {
      std::tie(observation.name, observation.keys) = std::tie(benchmark.name, benchmark.keys);
      return;
    }
    if (is_given(benchmark.parameters[0]) && is_given(benchmark.parameters[1]))
      observation.keys.insert(observation.keys.end(), benchmark.keys.begin(), benchmark.keys.end());
  }
}

Gathered from_files(const CalibrationRequest& request) {
  const MeasuredInputs inputs = read_measured(request.measured);
  if (!inputs.profiles.empty()) {
    refuse_at({inputs.profiles.front().file},
              "a profile does not say how its kernels were launched, so calibrate reads only measurement files");
  }
  const MeasurementFile& first = inputs.measurements.front();
  Gathered gathered{request.machine, first.measurement.device};
  if (gathered.machine.name_or_path.empty())
    gathered.machine.name_or_path = located_at({first.file}, [&] { return arch_of_device(gathered.device); });
  const Arch arch = gathered.machine.load();
  const std::vector<Benchmark> suite = calibration_suite(arch);

  std::map<std::string, size_t> places;
  std::set<std::string> methods;
  for (const MeasurementFile& file : inputs.measurements) {
    const Measurement& measurement = file.measurement;
    std::vector<std::string> unused_notes;
    located_at({file.file}, [&] {
      check_device(measurement.device, arch, unused_notes);
      if (measurement.device.name != gathered.device.name) {
        refuse("this was measured on {}, and {} on {}; calibrate one chip at a time", quote(measurement.device.name),
               first.file, quote(gathered.device.name));
      }
      if (measurement.outputs_match == false)
        refuse("the measured run's outputs were wrong, so its time means nothing");
    });
    gathered.is_simulated |= measurement.method.timer == "simulated";
    methods.insert(fmt::format("{} {}", measurement.method.timer, measurement.method.runs_per_sample > 1));
    const std::string label = launch_label(measurement.launch, measurement.parameters);
    auto place = places.find(label);
    if (place == places.end() || difference(measurement, gathered.observations[place->second].job)) {
      place = places.insert_or_assign(label, gathered.observations.size()).first;
      Observation& observation = gathered.observations.emplace_back();
      observation.job =
          job_of_measurement(measurement, file.file, {gathered.machine.name_or_path, gathered.machine.settings});
      name_from_suite(measurement, suite, observation);
    }
    gathered.observations[place->second].medians_us.push_back(measurement.spread().median);
    request.progress(kMeasuringShare * static_cast<double>(&file - &first) /
                     static_cast<double>(inputs.measurements.size()));
  }
  if (methods.size() > 1)
    gathered.notes.emplace_back(
        "the measurements were timed in different ways, and one cost of a launch must serve them all");
  return gathered;
}

using Measurer = std::function<Measurement(const Job&)>;

// Goes through the whole suite in each round, so that a passing disturbance touches one measurement of a benchmark.
Gathered run_suite(const CalibrationRequest& request, const MeasuredDevice& device, const Measurer& measure) {
  Gathered gathered{request.machine, device};
  if (gathered.machine.name_or_path.empty()) gathered.machine.name_or_path = arch_of_device(device);
  const Arch arch = gathered.machine.load();
  std::vector<std::string> unused_notes;
  check_device(device, arch, unused_notes);
  const std::vector<Benchmark> suite = benchmarks_for(arch, request.keys);
  const std::filesystem::path launch = find_launch(std::string(kCalibrationLaunch));
  for (const Benchmark& benchmark : suite) {
    const Overrides overrides{gathered.machine.name_or_path, gathered.machine.settings, benchmark.parameters};
    gathered.observations.push_back({benchmark.name, read_launch_file(launch, overrides), {}, benchmark.keys});
  }
  if (std::error_code error; !request.save_folder.empty()) {
    std::filesystem::create_directories(request.save_folder, error);
    if (error) refuse("cannot make the folder {}: {}", request.save_folder.string(), error.message());
  }
  const size_t total = suite.size() * request.rounds;
  for (size_t done = 0; done < total; ++done) {
    const Benchmark& benchmark = suite[done % suite.size()];
    Observation& observation = gathered.observations[done % suite.size()];
    Measurement measurement = located_at({"benchmark " + benchmark.name}, [&] { return measure(observation.job); });
    measurement.launch = kCalibrationLaunch;
    measurement.parameters = benchmark.parameters;
    observation.medians_us.push_back(measurement.spread().median);
    if (!request.save_folder.empty())
      write_measurement(request.save_folder / fmt::format("{}.{}.json", benchmark.name, done / suite.size() + 1),
                        measurement);
    request.progress(kMeasuringShare * static_cast<double>(done) / static_cast<double>(total));
  }
  return gathered;
}

Gathered from_simulation(const CalibrationRequest& request, const CalibrationRequest::Simulation& simulation) {
  const Arch truth = load_arch(simulation.arch);
  const MeasuredDevice device{"amd", "simulated " + truth.name, std::string(target_name(truth.target)),
                              truth.compute_units(), truth.clock.peak_mhz};
  std::mt19937_64 generator(simulation.seed);
  std::normal_distribution<double> normal;
  std::map<const Job*, Measurement> exact;
  Gathered gathered = run_suite(request, device, [&](const Job& job) {
    if (!exact.contains(&job)) {
      exact[&job] = {.device = device,
                     .method = {"simulated"},
                     .kernels = describe_launches(job),
                     .samples_us = {predict_time(job, truth).microseconds}};
    }
    Measurement measurement = exact[&job];
    measurement.samples_us.front() *= std::exp(normal(generator) * simulation.noise_percent / 100);
    return measurement;
  });
  gathered.is_simulated = true;
  return gathered;
}

Gathered from_gpu(const CalibrationRequest& request) {
  MeasuredDevice device;
  try {
    device = describe_hip_device(request.device);
  } catch (const InputError& error) {
    refuse("{}. Without a GPU, calibrate reads measurement files: give --measured", error.cause());
  }
  return run_suite(request, device,
                   [&](const Job& job) { return run_natively(job, {.device = request.device}).measurement; });
}

}  // namespace

Gathered gather_measurements(const CalibrationRequest& request) {
  if (!request.measured.empty()) return from_files(request);
  return request.simulation ? from_simulation(request, *request.simulation) : from_gpu(request);
}

}  // namespace wavecast

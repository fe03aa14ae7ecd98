#include "tools/measurement/agreement.h"

#include <cmath>

#include "tools/driver.h"
#include "tools/library/library.h"
#include "tools/measurement/inputs.h"
#include "tools/measurement/matching.h"

namespace wavecast {
namespace {

constexpr ModelPart kTiming{
    "timing", "the counts agree, so a rate, a latency or the clock is off; 'wavecast calibrate' fits those"};

struct NamedJob {
  std::string label;
  Job job;
};

Report add_prediction(const Job& job, Agreement& agreement) {
  Report report = predict_job(job);
  if (!report.timing) {
    refuse("{} has no predicted time: {}", agreement.label,
           report.findings.empty() ? "its sample does not end" : report.findings.front().message);
  }
  agreement.timing = *report.timing;
  agreement.kernel = report.inspection.kernel.name;
  agreement.arch = job.arch.name;
  for (const Finding& finding : report.findings) agreement.notes.push_back("the prediction found: " + finding.message);
  return report;
}

void conclude(Agreement& agreement) {
  constexpr double kNoisy = 0.1;
  for (const CounterAgreement& counter : agreement.counters) {
    if (!counter.agrees && std::ranges::count(agreement.parts_off, counter.part->name, &ModelPart::name) == 0)
      agreement.parts_off.push_back(*counter.part);
  }
  if (const auto& measured = agreement.measured) {
    const auto [low, high] = agreement.timing.microseconds_range();
    if (agreement.parts_off.empty() && !agreement.counters.empty() &&
        (measured->median < low || measured->median > high))
      agreement.parts_off.push_back(kTiming);
    if (measured->relative() > kNoisy) {
      agreement.notes.push_back(fmt::format("the samples scatter: their quartiles are {:.0f}% of the median apart",
                                            100 * measured->relative()));
    }
  }
  std::set<std::string> seen;
  std::erase_if(agreement.notes, [&](const std::string& note) { return !seen.insert(note).second; });
}

void note_method(const Measurement& measurement, const Job& job, Agreement& agreement) {
  constexpr double kShortUs = 50, kOff = 10;
  const TimingMethod& method = measurement.method;
  const double error = agreement.error_percent().value_or(0);
  int64_t bytes = 0;
  for (const Buffer& buffer : job.buffers) bytes += static_cast<int64_t>(buffer.bytes());
  const int64_t cached = std::max(job.arch.memory_cache.bytes, job.arch.l2.bytes * job.arch.l2_sharing.domains);
  std::vector<std::string>& notes = agreement.notes;
  if (measurement.outputs_match == false) notes.emplace_back("the measured run's outputs were wrong");
  if (method.timer == "simulated") notes.emplace_back("the measurement is simulated");
  if (measurement.kernels.front().hash.empty())
    notes.emplace_back("the measurement has no hash, so its code was not checked");
  if (method.timer == "events" && method.runs_per_sample == 1 && error < -kOff &&
      agreement.timing.microseconds < kShortUs)
    notes.emplace_back("a pair of events around each run adds microseconds that the prediction leaves out");
  if (method.timer != "simulated" && !method.caches_flushed && error > kOff && bytes <= cached)
    notes.emplace_back("the buffers can stay cached between runs, and the caches were not flushed");
}

Agreement with_measurement(const MeasurementFile& file, const NamedJob& named) {
  const Measurement& measurement = file.measurement;
  Agreement agreement{.label = named.label,
                      .files = {file.file},
                      .device = measurement.device,
                      .measured = measurement.spread(),
                      .samples = measurement.samples_us.size()};
  located_at({file.file}, [&] { check_device(measurement.device, named.job.arch, agreement.notes); });
  add_prediction(named.job, agreement);
  note_method(measurement, named.job, agreement);
  conclude(agreement);
  return agreement;
}

const NamedJob& job_for(const MeasurementFile& file, std::span<const NamedJob> jobs) {
  const Measurement& measurement = file.measurement;
  for (const NamedJob& named : jobs) {
    if (!difference(measurement, named.job)) return named;
  }
  const auto namesake = std::ranges::find(jobs, measurement.kernels.front().name,
                                          [](const NamedJob& named) { return named.job.launches.front().kernel.name; });
  const NamedJob& nearest = namesake != jobs.end() ? *namesake : jobs.front();
  // Another chip explains other code, so it is named first.
  std::vector<std::string> unused_notes;
  located_at({file.file}, [&] { check_device(measurement.device, nearest.job.arch, unused_notes); });
  refuse_at({file.file}, "this is not a measurement of {}: {}{}", nearest.label,
            difference(measurement, nearest.job).value_or(""),
            measurement.parameters.empty() ? "" : ". It was taken with -D " + join(measurement.parameters, " -D "));
}

void add_time(Spread& sum, const Spread& part) {
  for (const auto field :
       {&Spread::median, &Spread::lowest, &Spread::highest, &Spread::first_quartile, &Spread::third_quartile})
    sum.*field += part.*field;
}

// `owners` has the launch that each selection of dispatches has gone to.
Agreement with_profiles(std::span<const ProfilerFile> profiles, const NamedJob& named, const DispatchChoice& choice,
                        std::map<const ProfiledDispatch*, std::string>& owners) {
  const Job& job = named.job;
  if (job.launches.size() > 1 && !(choice.kernel + choice.kernel_id).empty())
    refuse("--kernel and --kernel-id name one kernel, and {} has {} launches", named.label, job.launches.size());
  Agreement agreement{named.label};
  std::vector<ProfiledLaunch> selections;
  Spread total;
  agreement.samples = SIZE_MAX;
  for (const Launch& launch : job.launches) {
    const ProfiledLaunch& selected =
        selections.emplace_back(select_launch(profiles, launch, job.arch, choice, agreement.notes));
    if (const std::string& owner = owners.try_emplace(selected.first, named.label).first->second;
        owner != named.label) {
      refuse(
          "a profile cannot tell {} from {}: they have the same kernel name and grid; give each a --measured of its "
          "own",
          owner, named.label);
    }
    add_time(total, spread_of(selected.samples_us));
    agreement.samples = std::min(agreement.samples, selected.samples_us.size());
    if (selected.device) agreement.device = selected.device;
    for (const std::string& file : selected.files) {
      if (std::ranges::count(agreement.files, file) == 0) agreement.files.push_back(file);
    }
  }
  if (agreement.samples > 0) agreement.measured = total;
  const Report report = add_prediction(job, agreement);
  for (size_t i = 0; i < selections.size(); ++i) {
    const Report& own = report.launches.empty() ? report : report.launches[i];
    for (CounterAgreement& counter : compare_counters(selections[i], own, agreement.unmodelled_counters)) {
      if (selections.size() > 1) counter.kernel = own.inspection.kernel.name;
      agreement.counters.push_back(std::move(counter));
    }
  }
  if (!agreement.measured && agreement.counters.empty())
    refuse_at({agreement.files.front()}, "the file has no times, and none of its counters is modelled");
  conclude(agreement);
  return agreement;
}

// As many traces as launches are taken to be one for each, unless one file has the counters that go with another.
bool are_paired(const CompareRequest& request, const MeasuredInputs& inputs) {
  const std::vector<ProfilerFile>& profiles = inputs.profiles;
  const auto is_like_first = [&](const ProfilerFile& one) { return one.has_counters == profiles.front().has_counters; };
  return request.launches.size() > 1 && request.measured.size() == request.launches.size() &&
         inputs.measurements.empty() &&
         (profiles.size() != request.measured.size() || std::ranges::all_of(profiles, is_like_first));
}

}  // namespace

std::vector<Agreement> compare_with_measurements(const CompareRequest& request) {
  const MeasuredInputs inputs = read_measured(request.measured);
  if (request.launches.empty() && !inputs.profiles.empty())
    refuse(
        "a profile does not say how its kernels were launched; give the launch: wavecast compare LAUNCH --measured "
        "FILE");
  for (const MeasurementFile& file : inputs.measurements)
    located_at({file.file}, [&] { return arch_of_device(file.measurement.device); });
  std::vector<NamedJob> jobs;
  jobs.reserve(request.launches.size());
  for (const std::string& launch : request.launches) {
    jobs.push_back(
        {launch_label(launch, request.overrides.parameters), read_launch_file(find_launch(launch), request.overrides)});
  }

  std::vector<Agreement> agreements;
  const auto add = [&](Agreement agreement) {
    agreements.push_back(std::move(agreement));
    request.progress(static_cast<double>(agreements.size()) /
                     static_cast<double>(std::max(inputs.measurements.size(), jobs.size())));
  };
  std::set<const NamedJob*> measured;
  for (const MeasurementFile& file : inputs.measurements) {
    if (jobs.empty()) {
      add(with_measurement(file, {launch_label(file.measurement.launch, file.measurement.parameters),
                                  job_of_measurement(file.measurement, file.file, request.overrides)}));
    } else {
      const NamedJob& named = job_for(file, jobs);
      measured.insert(&named);
      add(with_measurement(file, named));
    }
  }
  const bool is_paired = are_paired(request, inputs);
  std::map<const ProfiledDispatch*, std::string> owners;
  for (size_t i = 0; i < jobs.size(); ++i) {
    const bool has_measurement = measured.contains(&jobs[i]);
    if (is_paired) {
      owners.clear();
      add(with_profiles(read_measured({request.measured[i]}).profiles, jobs[i], request.choice, owners));
    } else if (!inputs.profiles.empty() && (!has_measurement || measured.size() == jobs.size())) {
      add(with_profiles(inputs.profiles, jobs[i], request.choice, owners));
    } else if (!has_measurement) {
      refuse("none of the measurements is of {}", jobs[i].label);
    }
  }
  return agreements;
}

}  // namespace wavecast

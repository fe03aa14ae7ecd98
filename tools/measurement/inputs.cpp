#include "tools/measurement/inputs.h"

#include <cstring>

#include "tools/measurement/csv.h"

namespace wavecast {
namespace {

namespace fs = std::filesystem;

bool is_measurement_file(const fs::path& path) {
  std::error_code ignored;
  return path.extension() == ".json" && fs::is_regular_file(path, ignored) &&
         read_text_file(path).find(kMeasurementFormat) != std::string::npos;
}

// `rocpd convert` adds "_trace" to the counters' name. The streamed counters (spm_) are samples in time, not totals.
bool is_profiler_table(std::string name) {
  if (name.ends_with("counter_collection_trace.csv")) name.erase(name.rfind("_trace"), std::strlen("_trace"));
  if (name == "spm_counter_collection.csv" || name.ends_with("_spm_counter_collection.csv")) return false;
  return name.ends_with("kernel_trace.csv") || name.ends_with("counter_collection.csv");
}

std::vector<fs::path> files_below(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    if (is_profiler_table(entry->path().filename().string()) || is_measurement_file(*entry)) files.push_back(*entry);
  }
  if (error) refuse("cannot read the folder {}: {}", folder.string(), error.message());
  if (files.empty())
    refuse("{} has no measurement file (.json), kernel_trace.csv or counter_collection.csv", folder.string());
  std::ranges::sort(files);
  return files;
}

}  // namespace

bool is_measured_file(const fs::path& path) { return path.extension() == ".csv" || is_measurement_file(path); }

MeasuredInputs read_measured(const std::vector<std::string>& paths) {
  MeasuredInputs inputs;
  std::vector<ProfilerFile::Agent> named_gpus;
  std::set<fs::path> seen;
  std::error_code ignored;
  for (const std::string& given : paths) {
    for (const fs::path& path : fs::is_directory(given, ignored) ? files_below(given) : std::vector<fs::path>{given}) {
      if (!seen.insert(fs::absolute(path, ignored).lexically_normal()).second) continue;
      const std::string text = read_text_file(path);
      if (trim(text).starts_with('{')) {
        if (text.find("\"rocprofiler-sdk-tool\"") != std::string::npos)
          refuse_at({path.string()}, "this is rocprofv3's JSON; run it with '--output-format csv'");
        inputs.measurements.push_back({path.string(), parse_measurement(text, path.string())});
      } else if (auto gpus = read_agents(text, path.string()); !gpus.empty()) {
        named_gpus = std::move(gpus);
      } else {
        inputs.profiles.push_back(read_profiler_file(path, text));
      }
    }
  }
  for (ProfilerFile& profile : inputs.profiles) {
    if (profile.gpus.empty()) profile.gpus = named_gpus;
  }
  if (inputs.measurements.empty() && inputs.profiles.empty())
    refuse("a list of agents has no times; give the kernel_trace.csv or counter_collection.csv beside it");
  return inputs;
}

}  // namespace wavecast

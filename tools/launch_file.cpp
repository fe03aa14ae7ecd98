#include "tools/launch_file.h"

#include "tools/launch_arguments.h"

namespace wavecast {
namespace {

constexpr std::string_view kFormatVersion = "1";

Parameters read_parameters(const YamlFile& file, const Overrides& overrides) {
  Parameters parameters;
  if (const YAML::Node declared = file.root()["params"]; declared && !declared.IsNull()) {
    rejoin_split_calls(declared);
    file.check_map(declared, "params");
    for (const auto& entry : declared) {
      located_at(file.place(entry.first),
                 [&] { parameters.declare(entry.first.Scalar(), file.text(entry.second, entry.first.Scalar())); });
    }
  }
  for (const std::string& assignment : overrides.parameters) parameters.override_with(assignment);
  return parameters;
}

std::optional<Arch> named_arch(const YamlFile& file, const std::filesystem::path& folder, const Overrides& overrides) {
  if (!overrides.arch.empty()) return load_arch(overrides.arch, overrides.settings);
  const YAML::Node node = file.root()["arch"];
  if (!node) return std::nullopt;
  return located_at(file.place(node), [&] { return load_arch(file.text(node, "arch"), overrides.settings, folder); });
}

Dim3 read_dimensions(const LaunchValues& values, const char* key, FilePlace& place) {
  const YAML::Node node = values.file.root()[key];
  place = values.file.place(node);
  Dim3 sizes{1, 1, 1};
  if (!node) return sizes;
  const std::vector<int64_t> given = values.integers(node, key, 1, UINT32_MAX);
  if (given.empty() || given.size() > sizes.size())
    refuse_at(place, "{} takes one to three sizes, not {}", key, given.size());
  std::ranges::copy(given, sizes.begin());
  return sizes;
}

void read_geometry(const LaunchValues& values, Launch& launch) {
  const YAML::Node& root = values.file.root();
  launch.grid = read_dimensions(values, "grid", launch.places.grid);
  launch.block = read_dimensions(values, "block", launch.places.block);
  launch.cluster = read_dimensions(values, "cluster", launch.places.cluster);
  const auto& metadata = launch.kernel.metadata;
  if (metadata && metadata->required_cluster && volume(*metadata->required_cluster) != 0) {
    const Dim3& required = *metadata->required_cluster;
    if (root["cluster"] && launch.cluster != required) {
      refuse_at(launch.places.cluster, "the kernel was compiled for a cluster of [{}, {}, {}]", required[0],
                required[1], required[2]);
    }
    launch.cluster = required;
  }
  launch.places.dynamic_lds = values.file.place(root["dynamic_lds"]);
  if (root["dynamic_lds"]) launch.dynamic_lds = values.integer(root["dynamic_lds"], "dynamic_lds", 0, INT64_MAX / 2);
}

}  // namespace

Job read_launch_file(const std::filesystem::path& path, const Overrides& overrides) {
  const std::string extension = path.extension().string();
  for (const std::string_view of_kernels : {".amdgcn", ".s", ".hsaco", ".co"}) {
    if (extension == of_kernels)
      refuse_at({path.string()}, "this is a kernel; name it in a launch file, or try 'wavecast inspect'");
  }
  const YamlFile file(path.string(), read_file(path));
  const YAML::Node& root = file.root();
  if (root["version"] && file.text(root["version"], "version") != kFormatVersion) {
    refuse_at(file.place(root["version"]), "this is a launch file of version {}; this wavecast reads version {}",
              quote(root["version"].Scalar()), kFormatVersion);
  }
  file.check_keys(
      root, "a launch file",
      {"version", "kernel", "entry", "arch", "grid", "block", "cluster", "dynamic_lds", "args", "params", "flags"});
  for (const char* key : {"kernel", "grid", "block"}) {
    if (!root[key]) refuse_at({path.string(), 1}, "the launch file needs '{}'", key);
  }

  const std::filesystem::path folder = path.parent_path();
  Parameters parameters = read_parameters(file, overrides);
  std::optional<Arch> arch = named_arch(file, folder, overrides);
  const KernelChoice choice{root["entry"] ? file.text(root["entry"], "entry") : "",
                            arch ? std::optional(arch->target) : std::nullopt};
  Job job;
  job.file = path.string();
  job.launch.kernel = located_at(file.place(root["kernel"]),
                                 [&] { return load_kernel(folder / file.text(root["kernel"], "kernel"), choice); });
  job.arch =
      arch ? std::move(*arch) : load_arch(std::string(target_name(job.launch.kernel.target())), overrides.settings);

  parameters.provide("WAVE", wave_size(job.arch.target));
  const LaunchValues values{file, parameters};
  read_geometry(values, job.launch);
  job.launch.places.arguments = file.place(root["args"] ? root["args"] : root);
  read_arguments(root["args"], values, folder, job);
  return job;
}

}  // namespace wavecast

// The entries of a launch file's `args`.
#pragma once

#include "tools/launch_file.h"
#include "tools/launch_values.h"

namespace wavecast {

// Fills the job's arguments, buffers and expectations. Data files are looked up from `folder`.
void read_arguments(const YAML::Node& list, const LaunchValues& values, const std::filesystem::path& folder, Job& job);

}  // namespace wavecast

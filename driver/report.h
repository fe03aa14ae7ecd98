// What a command has found out. Terminal text and JSON are views of these values.
#pragma once

#include "checks/races/launch_accesses.h"
#include "driver/compare.h"
#include "models/kernel_profile.h"
#include "models/prediction.h"

namespace wavecast {

struct Inspection {
  Kernel kernel;
  Arch arch;
  KernelProfile profile;
  int threads = 0;
  uint64_t dynamic_lds = 0;
  Occupancy occupancy;
};

struct Report {
  std::string launch_file;
  Inspection inspection;
  Dim3 grid{}, block{};

  bool executed = false;  // every workgroup was run, as opposed to a sample
  bool finished = false, waits_for_memory = false;
  std::vector<Comparison> outputs;
  std::vector<Finding> findings, warnings;
  Printed printed;
  size_t ignored = 0;  // findings and warnings that the user has silenced
  std::optional<Timing> timing;
  std::vector<Assumption> assumptions;
  LdsTally lds;
  uint64_t wave_instructions = 0;
  double execute_seconds = 0, predict_seconds = 0;
  std::shared_ptr<const std::vector<AccessRange>> accesses;  // if they were asked for; they point to the job's buffers
  std::vector<Report> launches;  // each one's own report, when there are several; see combine()

  [[nodiscard]] LdsTally::Entry lds_total() const;

  // Unset when nothing was compared.
  [[nodiscard]] std::optional<bool> outputs_match() const {
    if (outputs.empty()) return std::nullopt;
    return std::ranges::all_of(outputs, [](const Comparison& output) { return output.mismatches == 0; });
  }
  [[nodiscard]] bool is_clean() const { return findings.empty() && outputs_match().value_or(true); }
};

// Times, counts and findings are those of all the launches. The rest describes the one that stopped, or took longest.
Report combine(std::vector<Report> launches);

// The instructions with bank conflicts, the worst first.
std::vector<std::pair<uint32_t, LdsTally::Entry>> conflicting_accesses(const Report& report);

}  // namespace wavecast

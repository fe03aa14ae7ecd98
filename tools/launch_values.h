// Numbers and lists in a launch file, any of which may be an expression of its parameters.
#pragma once

#include "arch/yaml.h"
#include "sim/dtype.h"
#include "tools/parameters.h"

namespace wavecast {

struct LaunchValues {
  const YamlFile& file;
  const Parameters& parameters;
  std::filesystem::path folder;  // where the paths in the file start

  // `what` names the value in messages.
  [[nodiscard]] int64_t integer(const YAML::Node& node, std::string_view what, int64_t low, int64_t high) const;
  // A lone value is a list of one.
  [[nodiscard]] std::vector<int64_t> integers(const YAML::Node& node, std::string_view what, int64_t low,
                                              int64_t high) const;
  [[nodiscard]] double real(const YAML::Node& node, std::string_view what) const;
  // The value as an element of `type`; refuses one that the type cannot hold.
  [[nodiscard]] uint64_t bits(const YAML::Node& node, std::string_view what, const DType& type) const;
};

// YAML cuts `{value: cdiv(M, 64)}` at the comma. This puts such values together again, in place.
void rejoin_split_calls(YAML::Node map);

}  // namespace wavecast

// Strict reading of YAML files: every complaint carries the file and line.
#pragma once

#include <yaml-cpp/yaml.h>

#include <string>
#include <vector>

#include "arch/input.h"

namespace wavecast {

class YamlFile {
 public:
  // The text must be one document whose top level is a map. `first_line` is where it starts within the file.
  YamlFile(std::string name, std::string_view text, int first_line = 1);

  [[nodiscard]] const YAML::Node& root() const { return root_; }
  [[nodiscard]] FilePlace place(const YAML::Node& node) const;
  [[nodiscard]] std::string text(const YAML::Node& node, std::string_view what) const;
  // Refuses anything but a map without repeated keys.
  void check_map(const YAML::Node& node, std::string_view what) const;
  void check_keys(const YAML::Node& node, std::string_view what, const std::vector<std::string>& known) const;

 private:
  std::string name_;
  int first_line_;
  YAML::Node root_;
};

}  // namespace wavecast

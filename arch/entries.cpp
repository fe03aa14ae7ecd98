#include "arch/entries.h"

#include <boost/algorithm/string/case_conv.hpp>

#include "arch/yaml.h"

namespace wavecast {

const std::map<std::string_view, std::string_view>& shipped_machine_files();

namespace {

constexpr int kFormatVersion = 1;
constexpr int kDeepestNesting = 16;

ArchEntry sourced_entry(const YamlFile& file, const std::string& key, const YAML::Node& node) {
  file.check_keys(node, key, {"value", "documented", "measured", "fitted", "assumed"});
  if (node.size() > 2) refuse_at(file.place(node), "{} has more than one source", key);
  ArchEntry entry{file.text(node["value"], key), "user", "", file.place(node)};
  for (const auto& field : node) {
    if (field.first.Scalar() == "value") continue;
    entry.basis = field.first.Scalar();
    entry.source = file.text(field.second, "a source");
  }
  return entry;
}

void flatten(const YamlFile& file, const YAML::Node& map, const std::string& prefix, int depth, ArchEntries& entries) {
  if (depth > kDeepestNesting) refuse_at(file.place(map), "the keys nest too deeply");
  file.check_map(map, prefix);
  for (const auto& item : map) {
    const std::string key = prefix + item.first.Scalar();
    const YAML::Node& node = item.second;
    if (node.IsScalar()) {
      entries[key] = {node.Scalar(), "user", "", file.place(item.first)};
    } else if (!node.IsMap()) {
      refuse_at(file.place(item.first), "{} must be a single value", quote(key));
    } else if (node["value"]) {
      entries[key] = sourced_entry(file, key, node);
    } else {
      flatten(file, node, key + ".", depth + 1, entries);
    }
  }
}

ArchEntries read_chain(const std::string& name, const std::filesystem::path& folder, int depth) {
  if (depth > kDeepestNesting) refuse("'extends' goes round in a circle");
  const auto shipped = shipped_machine_files().find(boost::to_lower_copy(name));
  const bool is_shipped = shipped != shipped_machine_files().end();
  const std::filesystem::path path = is_shipped ? std::filesystem::path(shipped->first) += ".yaml" : folder / name;
  if (std::error_code ignored; !is_shipped && !std::filesystem::exists(path, ignored)) {
    refuse("unknown arch {}{}: give a YAML file or one of {}", quote(name), did_you_mean(name, shipped_arch_names()),
           join(shipped_arch_names(), ", "));
  }
  const YamlFile file(path.string(), is_shipped ? std::string(shipped->second) : read_file(path));
  ArchEntries own;
  flatten(file, file.root(), "", 0, own);
  own.try_emplace("name", ArchEntry{path.stem().string(), "user", "", {path.string()}});
  if (const auto version = own.extract("version");
      version && version.mapped().value != std::to_string(kFormatVersion)) {
    refuse_at(version.mapped().place, "this is an arch file of version {}; this wavecast reads version {}",
              quote(version.mapped().value), kFormatVersion);
  }
  if (const auto parent = own.extract("extends")) {
    own.merge(located_at(parent.mapped().place,
                         [&] { return read_chain(parent.mapped().value, path.parent_path(), depth + 1); }));
  }
  return own;
}

}  // namespace

ArchEntries read_arch_entries(const std::string& name_or_path, const std::filesystem::path& folder) {
  return read_chain(name_or_path, folder, 0);
}

std::vector<std::string> shipped_arch_names() {
  std::vector<std::string> names;
  for (const auto& file : shipped_machine_files()) names.emplace_back(file.first);
  return names;
}

}  // namespace wavecast

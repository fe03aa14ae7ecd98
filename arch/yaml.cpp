#include "arch/yaml.h"

#include <algorithm>
#include <set>

namespace wavecast {

namespace {

// YAML counts a lone carriage return as a line break, and yaml-cpp does not.
std::string with_newlines(std::string_view text) {
  std::string result(text);
  if (text.find('\n') == std::string_view::npos) std::ranges::replace(result, '\r', '\n');
  return result;
}

// The usual causes of a syntax error that cannot be seen in an editor.
std::string_view invisible_cause(std::string_view text) {
  if (text.find("\u00a0") != std::string_view::npos)
    return "; the file has a no-break space, which is no space to YAML";
  return text.find("\n\t") != std::string_view::npos ? "; indent with spaces, not tabs" : "";
}

}  // namespace

YamlFile::YamlFile(std::string name, std::string_view text, int first_line)
    : name_(std::move(name)), first_line_(first_line) {
  std::vector<YAML::Node> documents;
  try {
    documents = YAML::LoadAll(with_newlines(text));
  } catch (const YAML::Exception& error) {
    refuse_at({name_, error.mark.line + first_line_}, "not valid YAML: {}{}", error.msg, invisible_cause(text));
  }
  std::erase_if(documents, [](const YAML::Node& document) { return document.IsNull(); });
  if (documents.empty()) refuse_at({name_, first_line_}, "the file is empty");
  if (documents.size() > 1) refuse_at(place(documents[1]), "a second YAML document starts here; expected one");
  root_ = documents.front();
  check_map(root_, "the file");
}

FilePlace YamlFile::place(const YAML::Node& node) const {
  return {name_, node && !node.Mark().is_null() ? node.Mark().line + first_line_ : 0};
}

std::string YamlFile::text(const YAML::Node& node, std::string_view what) const {
  if (!node || !node.IsScalar()) refuse_at(place(node), "{} must be a single value", what);
  return node.Scalar();
}

void YamlFile::check_map(const YAML::Node& node, std::string_view what) const {
  if (!node.IsMap()) refuse_at(place(node), "{} must be a map of 'key: value' entries", what);
  std::set<std::string> seen;
  for (const auto& entry : node) {
    const std::string key = text(entry.first, "a key");
    if (!seen.insert(key).second) refuse_at(place(entry.first), "the key {} is given twice", quote(key));
  }
}

void YamlFile::check_keys(const YAML::Node& node, std::string_view what, const std::vector<std::string>& known) const {
  check_map(node, what);
  for (const auto& entry : node) {
    const std::string& key = entry.first.Scalar();
    if (std::ranges::find(known, key) != known.end()) continue;
    const std::string hint = did_you_mean(key, known);
    refuse_at(place(entry.first), "unknown key {} in {}{}", quote(key), what,
              hint.empty() ? "; the keys are " + join(known, ", ") : hint);
  }
}

}  // namespace wavecast

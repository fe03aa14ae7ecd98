#include "tools/parameters.h"

#include <yaml-cpp/yaml.h>

#include "isa/text/expression.h"

namespace wavecast {
namespace {

constexpr int kDeepest = 24;

}  // namespace

void Parameters::declare(const std::string& name, const std::string& value) {
  if (Cursor(name).peek_word() != name || name.empty() || name.find_first_of(".$") != std::string::npos) {
    refuse("{} cannot name a parameter; use letters, digits and underscores", quote(name));
  }
  declared_[name] = value;
}

std::vector<std::string> Parameters::names() const {
  std::vector<std::string> known;
  known.reserve(declared_.size());
  for (const auto& entry : declared_) known.push_back(entry.first);
  return known;
}

void Parameters::override_with(const std::string& assignment) {
  const size_t equals = assignment.find('=');
  if (equals == std::string::npos) refuse("-D takes NAME=VALUE, not {}", quote(assignment));
  const std::string name = assignment.substr(0, equals);
  if (!declared_.contains(name)) {
    refuse("-D {}: there is no such parameter{}; {}", name, did_you_mean(name, names()),
           declared_.empty() ? "the launch has no 'params'" : "the parameters are " + join(names(), ", "));
  }
  declared_[name] = assignment.substr(equals + 1);
}

const std::string& Parameters::resolve(const std::string& text) const {
  const std::string* meaning = &text;
  for (int depth = 0; declared_.contains(*meaning); ++depth) {
    if (depth > kDeepest) refuse("the parameter {} is defined in terms of itself", quote(text));
    meaning = &declared_.at(*meaning);
  }
  return *meaning;
}

double Parameters::real(const std::string& given) const {
  const std::string& text = resolve(given);
  if (double number = 0; YAML::convert<double>::decode(YAML::Node(text), number)) return number;
  if (text.starts_with('-') && declared_.contains(text.substr(1)) && !resolve(text.substr(1)).starts_with('-')) {
    return -real(text.substr(1));
  }
  // Whole-number division would turn 1/8 into 0 without a word.
  if (text.find_first_of("/.") != std::string::npos) refuse("it must be a number such as 0.125, not {}", quote(text));
  return static_cast<double>(evaluate(text));
}

std::map<std::string, std::string> Parameters::macros() const {
  std::map<std::string, std::string> macros;
  for (const auto& entry : declared_) {
    try {
      const int64_t number = evaluate(entry.first);
      macros[entry.first] = number < 0 ? fmt::format("({})", number) : std::to_string(number);
    } catch (const InputError&) {
      macros[entry.first] = resolve(entry.first);
    }
  }
  return macros;
}

int64_t Parameters::evaluate(std::string_view expression, int depth) const {
  const auto symbol = [&](std::string_view word, std::string_view) -> Value {
    const std::string name(word);
    if (depth > kDeepest) refuse("the parameter {} is defined in terms of itself", quote(name));
    if (declared_.contains(name)) return {evaluate(declared_.at(name), depth + 1)};
    if (provided_.contains(name)) return {provided_.at(name)()};
    refuse("{} is neither a whole number nor a parameter{}", quote(name), did_you_mean(name, names()));
  };
  return wavecast::evaluate(expression, {symbol, false}).number;
}

}  // namespace wavecast

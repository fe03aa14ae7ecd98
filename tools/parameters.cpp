#include "tools/parameters.h"

#include "isa/text/expression.h"

namespace wavecast {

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
  const auto found = declared_.find(text);
  return found == declared_.end() ? text : found->second;
}

int64_t Parameters::evaluate(std::string_view expression, int depth) const {
  constexpr int kDeepest = 24;
  const auto symbol = [&](std::string_view word, std::string_view) -> Value {
    const std::string name(word);
    if (depth > kDeepest) refuse("the parameter {} is defined in terms of itself", quote(name));
    if (declared_.contains(name)) return {evaluate(declared_.at(name), depth + 1)};
    if (provided_.contains(name)) return {provided_.at(name)};
    refuse("{} is neither a whole number nor a parameter{}", quote(name), did_you_mean(name, names()));
  };
  return wavecast::evaluate(expression, {symbol, false}).number;
}

}  // namespace wavecast

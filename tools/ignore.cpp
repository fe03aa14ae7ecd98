#include "tools/ignore.h"

#include <charconv>

namespace wavecast {

IgnoreRule IgnoreRule::parse(std::string_view text) {
  // The kinds that stop a run are left out: there would be no result to show.
  const std::vector<std::string> kinds = {"race",   "out-of-bounds", "uninitialized", "unwritten-output", "non-finite",
                                          "spills", "hazard",        "occupancy",     "uncoalesced"};
  const size_t first = text.find(':'), last = text.rfind(':');
  IgnoreRule rule{std::string(text.substr(0, first))};
  if (std::ranges::find(kinds, rule.kind) == kinds.end())
    refuse("cannot ignore {}{}; the kinds are {}", quote(rule.kind), did_you_mean(rule.kind, kinds), join(kinds, ", "));
  if (first == std::string_view::npos) return rule;
  const auto [end, error] = std::from_chars(text.data() + last + 1, text.data() + text.size(), rule.place.line);
  if (error != std::errc() || end != text.data() + text.size() || rule.place.line < 1)
    refuse("{} is not KIND, KIND:LINE or KIND:FILE:LINE", quote(text));
  if (last != first) rule.place.file = text.substr(first + 1, last - first - 1);
  return rule;
}

bool IgnoreRule::matches(const Finding& finding) const {
  const auto is_at = [&](const FilePlace& other) {
    return other.line == place.line &&
           (place.file.empty() || other.file == place.file || other.file.ends_with("/" + place.file));
  };
  return finding.kind == kind &&
         (place.line == 0 || std::ranges::any_of(finding.locations, [&](const Location& location) {
            return is_at(location.source) || (!place.file.empty() && is_at(location.assembly));
          }));
}

size_t remove_ignored(const std::vector<IgnoreRule>& rules, std::vector<Finding>& findings) {
  return std::erase_if(findings, [&](const Finding& finding) {
    return std::ranges::any_of(rules, [&](const IgnoreRule& rule) { return rule.matches(finding); });
  });
}

}  // namespace wavecast

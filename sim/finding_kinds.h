// Every kind of finding and warning. docs/checks.md says what each means.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

namespace wavecast {

// What stops a run cannot be ignored: there would be no result to show.
enum class Severity : uint8_t { stops, finding, warning };

struct FindingKind {
  std::string_view name;
  Severity severity;
};

inline constexpr FindingKind kFindingKinds[] = {
    {"fault", Severity::stops},
    {"deadlock", Severity::stops},
    {"endless", Severity::stops},
    {"race", Severity::finding},
    {"out-of-bounds", Severity::finding},
    {"uninitialized", Severity::finding},
    {"unwritten-output", Severity::finding},
    {"multicast", Severity::finding},
    {"non-finite", Severity::warning},
    {"spills", Severity::warning},
    {"hazard", Severity::warning},
    {"encoding", Severity::warning},
    {"occupancy", Severity::warning},
    {"uncoalesced", Severity::warning},
    {"barrier", Severity::warning},
    {"lost-update", Severity::warning},
    {"unmatched-multicast", Severity::warning},
    {"dot-without-matrix", Severity::warning},
    {"unused-parameter", Severity::warning},
    {"argument-type", Severity::warning},
};

constexpr bool is_warning(std::string_view kind) {
  const auto* found = std::ranges::find(kFindingKinds, kind, &FindingKind::name);
  return found != std::end(kFindingKinds) && found->severity == Severity::warning;
}

}  // namespace wavecast

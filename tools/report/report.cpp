#include "tools/report/report.h"

namespace wavecast {

std::vector<std::pair<uint32_t, LdsTally::Entry>> conflicting_accesses(const Report& report) {
  std::vector<std::pair<uint32_t, LdsTally::Entry>> accesses(report.lds.by_instruction.begin(),
                                                             report.lds.by_instruction.end());
  std::erase_if(accesses, [](const auto& access) { return access.second.conflict_cycles == 0; });
  std::ranges::stable_sort(accesses, std::greater<>{},
                           [](const auto& access) { return access.second.conflict_cycles; });
  return accesses;
}

}  // namespace wavecast

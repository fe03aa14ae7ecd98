#include "checks/races/byte_set.h"

#include <algorithm>
#include <utility>

namespace wavecast {

void ByteSet::add_to(Page& page, Stretch added) {
  if (page.empty() || page.back().end < added.first) return page.push_back(added);
  // The first that does not end before it. Scattered accesses would mispredict half the branches of std::lower_bound.
  auto met = page.begin();
  for (auto count = std::ssize(page); count > 1; count -= count / 2)
    met += met[count / 2 - 1].end < added.first ? count / 2 : 0;
  if (met->first > added.end) return void(page.insert(met, added));
  const auto after = std::find_if(met + 1, page.end(), [&](Stretch one) { return one.first > added.end; });
  *met = {std::min(met->first, added.first), std::max(after[-1].end, added.end)};
  page.erase(met + 1, after);
}

void ByteSet::open_another(uint64_t first, uint64_t end) {
  for (uint64_t at = std::exchange(open_first_, first), stop = std::exchange(open_end_, end); at < stop;) {
    const uint64_t number = at / kPageBytes, start = number * kPageBytes, until = std::min(stop, start + kPageBytes);
    if (std::exchange(latest_number_, number) != number) latest_ = &pages_[number];
    add_to(*latest_, {static_cast<uint16_t>(at - start), static_cast<uint16_t>(until - start)});
    at = until;
  }
}

std::vector<std::pair<uint64_t, uint64_t>> ByteSet::stretches() const {
  std::vector<std::pair<uint64_t, const Page*>> in_order;
  in_order.reserve(pages_.size());
  for (const auto& [number, page] : pages_) in_order.emplace_back(number * kPageBytes, &page);
  std::ranges::sort(in_order);
  std::vector<std::pair<uint64_t, uint64_t>> all;
  const auto append = [&](uint64_t first, uint64_t end) {
    if (all.empty() || all.back().second < first) all.emplace_back(first, end);
    all.back().second = std::max(all.back().second, end);
  };
  bool is_open = open_first_ < open_end_;
  for (const auto& [start, page] : in_order) {
    for (const Stretch stretch : *page) {
      if (open_first_ <= start + stretch.first && std::exchange(is_open, false)) append(open_first_, open_end_);
      append(start + stretch.first, start + stretch.end);
    }
  }
  if (is_open) append(open_first_, open_end_);
  return all;
}

}  // namespace wavecast

#include "checks/races/queue_races.h"

#include <bit>
#include <ranges>
#include <set>
#include <unordered_map>

namespace wavecast {
namespace {

// Sweeps over the ranges of both in order, and calls `visit` with each two that overlap.
void for_each_overlap(const QueuedWork& earlier, const QueuedWork& later, const auto& visit) {
  std::array<std::span<const AccessRange>, 2> rest = {*earlier.ranges, *later.ranges};
  std::array<std::vector<const AccessRange*>, 2> open;
  while (!rest[0].empty() || !rest[1].empty()) {
    const int side = rest[0].empty() || (!rest[1].empty() && rest[1][0].start() < rest[0][0].start()) ? 1 : 0;
    const AccessRange& next = rest[side].front();
    rest[side] = rest[side].subspan(1);
    std::erase_if(open[1 - side],
                  [&](const AccessRange* one) { return one->memory != next.memory || one->end <= next.first; });
    for (const AccessRange* other : open[1 - side]) side == 0 ? visit(next, *other) : visit(*other, next);
    open[side].push_back(&next);
  }
}

// Of the records with the same ranges.
void keep_only_latest(std::list<QueueRaces::Record>& records) {
  std::unordered_multimap<uint64_t, const std::vector<AccessRange>*> later;
  for (auto record = records.end(); record != records.begin();) {
    const std::vector<AccessRange>& ranges = *(--record)->work.ranges;
    uint64_t hash = 0;
    for (const AccessRange& range : ranges) hash = 31 * hash + reinterpret_cast<uintptr_t>(range.memory) + range.end;
    const auto [first, end] = later.equal_range(hash);
    if (std::any_of(first, end, [&](const auto& one) { return *one.second == ranges; })) {
      record = records.erase(record);
    } else {
      later.emplace(hash, &ranges);
    }
  }
}

}  // namespace

Meeting find_races_between(const QueuedWork& earlier, const QueuedWork& later, std::vector<Finding>& findings) {
  std::set<std::pair<uint32_t, uint32_t>> reported;
  std::vector<Finding> races;
  bool has_handed_off = false;
  for_each_overlap(earlier, later, [&](const AccessRange& first, const AccessRange& second) {
    if (!first.conflicts_with(second)) return;
    if (first.is_flag && second.is_flag) {
      has_handed_off |= second.polls && first.kind != AccessRange::Kind::read && !first.accumulates;
      return;
    }
    if (!reported.emplace(first.owner, second.owner).second) return;
    const Buffer& buffer = *second.buffer;
    Finding& race = races.emplace_back(Finding{
        FindingKind::race,
        fmt::format(
            "{} of {} by {} may overlap {} by {}, which is on another stream; one stream must wait for an event "
            "of the other",
            describe(second.kind), buffer.element_name(std::max(first.first, second.first) / buffer.dtype->bytes),
            later.name, describe(first.kind), earlier.name),
        earlier.locations_of(first)});
    std::ranges::copy(later.locations_of(second), std::back_inserter(race.locations));
  });
  if (has_handed_off) return Meeting::hand_off;
  for (Finding& race : races) add_if_new(std::move(race), findings);
  return races.empty() ? Meeting::none : Meeting::race;
}

std::string_view describe(AccessRange::Kind kind) {
  constexpr std::string_view kWords[] = {"a read", "a write", "an atomic update"};
  return kWords[static_cast<int>(kind)];
}

std::vector<Location> QueuedWork::locations_of(const AccessRange& range) const {
  std::vector<Location> locations = origin;
  if (program) locations.insert(locations.begin(), locate(*program, program->instructions[range.owner]));
  return locations;
}

void QueueRaces::forget(const sim::Event& settled) {
  for (auto& [queue, records] : records_) {
    while (!records.empty() && records.front().order.is_over_at(settled)) records.pop_front();
  }
  std::erase_if(records_, [](const auto& entry) { return entry.second.empty(); });
}

std::vector<sim::QueueOrder> QueueRaces::add(QueuedWork work, const sim::QueueOrder& order, const sim::Event& settled,
                                             std::vector<Finding>& findings) {
  constexpr size_t kLongestLoop = 64;
  forget(settled);
  // A longer loop, such as a large graph's, is tidied whenever its records may have doubled.
  if (const auto own = records_.find(order.queue); own != records_.end() && own->second.size() > kLongestLoop &&
                                                   order.number % std::bit_floor(own->second.size()) == 0)
    keep_only_latest(own->second);
  std::vector<sim::QueueOrder> followed;
  if (work.ranges->empty()) return followed;
  for (const auto& [queue, records] : records_) {
    for (const Record& record : std::views::reverse(records)) {
      if (record.order.is_over_at(order.start)) break;
      const Meeting meeting = find_races_between(record.work, work, findings);
      if (meeting == Meeting::hand_off) followed.push_back(record.order);
      // A wait for the latest that races would mend those before it too.
      if (meeting != Meeting::none) break;
    }
  }
  // What races with an earlier round of a loop races with this one too.
  std::list<Record>& own = records_[order.queue];
  auto earlier = own.end();
  for (size_t looked = 0; earlier != own.begin() && looked < kLongestLoop; ++looked) {
    if (*(--earlier)->work.ranges != *work.ranges) continue;
    own.erase(earlier);
    break;
  }
  own.push_back({std::move(work), order});
  return followed;
}

}  // namespace wavecast

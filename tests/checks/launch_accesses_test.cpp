#include "checks/races/launch_accesses.h"

#include <random>

#include "checks/races/byte_set.h"
#include "tests/harness/catch.h"

using namespace wavecast;

TEST_CASE("the sweep over ranges finds a conflict just when a comparison of all pairs does") {
  std::mt19937 random(1);
  const uint8_t memories[2] = {};
  int conflicts = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    std::vector<AccessRange> ranges;
    for (uint32_t i = 0; i < 6; ++i) {
      const uint64_t first = random() % 60;
      // No owner has two of a kind, since those would have been joined.
      ranges.push_back({&memories[random() % 2], nullptr, i / 3 + 2 * (i % 2), static_cast<AccessRange::Kind>(i % 3),
                        first, first + 1 + random() % 20});
    }
    bool want = false;
    for (const AccessRange& a : ranges) {
      for (const AccessRange& b : ranges)
        want |= a.memory == b.memory && a.owner != b.owner && a.conflicts_with(b) && a.first < b.end && b.first < a.end;
    }
    std::ranges::sort(ranges, {}, &AccessRange::start);
    REQUIRE(any_conflict(ranges) == want);
    conflicts += want ? 1 : 0;
  }
  CHECK((conflicts > 200 && conflicts < 1900));
}

TEST_CASE("a set of bytes has the stretches that a flag for each byte gives") {
  constexpr uint64_t kBytes = 40'000;
  std::mt19937 random(1);
  for (const uint64_t longest : {1, 8, 300, 20'000}) {
    ByteSet set;
    std::vector<uint8_t> flags(2 * kBytes);
    for (uint64_t added = 0; added < kBytes / longest; ++added) {
      const uint64_t first = random() % kBytes, bytes = 1 + random() % longest;
      set.add(first, first + bytes);
      std::fill_n(&flags[first], bytes, 1);
    }
    std::vector<std::pair<uint64_t, uint64_t>> want;
    for (uint64_t at = 0; at < flags.size(); ++at) {
      if (flags[at] != 0 && (at == 0 || flags[at - 1] == 0)) want.emplace_back(at, at);
      if (flags[at] != 0) ++want.back().second;
    }
    CHECK(set.stretches() == want);
  }
}

// A set of byte offsets that grows by stretches, in any order and with any number of repeats.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

namespace wavecast {

class ByteSet {
 public:
  ByteSet() = default;
  ByteSet(const ByteSet&) = delete;
  ByteSet(ByteSet&&) = default;
  ByteSet& operator=(const ByteSet&) = delete;
  ByteSet& operator=(ByteSet&&) = default;
  ~ByteSet() = default;

  // Without `end`.
  void add(uint64_t first, uint64_t end) {
    if (first >= open_first_ && first <= open_end_) {
      open_end_ = end > open_end_ ? end : open_end_;
    } else {
      open_another(first, end);
    }
  }
  // In order, and none meets the next.
  [[nodiscard]] std::vector<std::pair<uint64_t, uint64_t>> stretches() const;

 private:
  static constexpr uint64_t kPageBytes = 16 << 10;
  struct Stretch {
    uint16_t first, end;
  };
  using Page = std::vector<Stretch>;  // as stretches() gives them

  void open_another(uint64_t first, uint64_t end);
  static void add_to(Page& page, Stretch added);

  uint64_t open_first_ = 0, open_end_ = 0;  // the latest stretch, which is in no page yet
  std::unordered_map<uint64_t, Page> pages_;
  uint64_t latest_number_ = UINT64_MAX;
  Page* latest_ = nullptr;
};

}  // namespace wavecast

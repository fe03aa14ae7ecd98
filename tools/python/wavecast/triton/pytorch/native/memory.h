// The memory of "cuda" tensors. It is the host's, at addresses that lie far apart and are not soon given again, so that
// neither an overrun nor the address of a freed tensor leads into another.
#pragma once

#include <c10/core/Allocator.h>
#include <c10/core/alignment.h>
#include <c10/core/impl/alloc_cpu.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <vector>

namespace wavecast::torch_device {

// __init__.py repeats the layout of these two.
struct Block {
  uint64_t start = 0, size = 0;
  int64_t device = 0, stream = 0;
  uint64_t serial = 0;
  int64_t is_blank = 0;  // it comes from `empty`
};

struct Statistic {
  int64_t current = 0, peak = 0, allocated = 0, freed = 0;

  void add(int64_t amount) {
    (amount > 0 ? allocated : freed) += std::abs(amount);
    peak = std::max(peak, current += amount);
  }
};

enum Measure : uint8_t { kAllocations, kAllocatedBytes, kRequestedBytes, kReservedBytes, kMeasures };
using Statistics = std::array<Statistic, kMeasures>;

class Memory {
 public:
  static constexpr uint64_t kSlot = uint64_t{64} << 20;
  // A range that hosts leave free.
  static constexpr uint64_t kFirst = uint64_t{1} << 41, kEnd = uint64_t{1} << 45;

  // It is never destroyed, since tensors outlive static objects.
  static Memory& get() {
    static auto* const memory = new Memory;
    return *memory;
  }

  void configure(int devices, int64_t capacity) {
    const std::scoped_lock lock(mutex_);
    statistics_.resize(std::max<size_t>(statistics_.size(), devices));
    capacity_ = capacity;
  }

  void* allocate(uint64_t size, int device, int64_t stream, bool is_blank) {
    const std::scoped_lock lock(mutex_);
    const int64_t taken = statistics_.at(device)[kAllocatedBytes].current;
    TORCH_CHECK_WITH(OutOfMemoryError, size <= static_cast<uint64_t>(std::max<int64_t>(capacity_ - taken, 0)),
                     "HIP out of memory. Tried to allocate ", size >> 20, " MiB. The simulated GPU ", device, " has ",
                     capacity_ >> 20, " MiB, of which ", taken >> 20, " MiB are allocated");
    void* mapped = map_apart(size);
    void* data = mapped != nullptr ? mapped : c10::alloc_cpu(size);
    const Block block{reinterpret_cast<uint64_t>(data), size, device, stream, ++serial_, is_blank ? 1 : 0};
    entries_[block.start] = {block, mapped != nullptr};
    count(block, 1);
    return data;
  }

  // torch has done with it.
  void free(void* data) {
    const std::scoped_lock lock(mutex_);
    const auto entry = entries_.find(reinterpret_cast<uint64_t>(data));
    count(entry->second.block, -1);
    entry->second.is_freed = true;
    if (entry->second.is_held) freed_.emplace_back(entry->first, serial_);
    drop_if_unused(entry);
  }

  // Finds the block that has the address, and keeps it until release(), even if torch frees it.
  bool hold(uint64_t address, Block& block) {
    const std::scoped_lock lock(mutex_);
    auto entry = entries_.upper_bound(address);
    if (entry == entries_.begin()) return false;
    Entry& found = (--entry)->second;
    if (found.is_freed || address > entry->first + found.block.size) return false;
    block = found.block;
    return found.is_held = true;
  }

  void release(uint64_t start) {
    const std::scoped_lock lock(mutex_);
    const auto entry = entries_.find(start);
    entry->second.is_held = false;
    drop_if_unused(entry);
  }

  // The start of a held block that torch has freed since, or 0. `serial` becomes that of the latest block then.
  uint64_t next_freed(uint64_t& serial) {
    const std::scoped_lock lock(mutex_);
    if (freed_.empty()) return 0;
    const uint64_t start = freed_.back().first;
    serial = freed_.back().second;
    freed_.pop_back();
    return start;
  }

  void with_statistics(int device, const std::function<void(Statistics&)>& use) {
    const std::scoped_lock lock(mutex_);
    use(statistics_.at(device));
  }

  [[nodiscard]] uint64_t serial() const { return serial_; }
  // Addresses from kFirst to here have been given out.
  [[nodiscard]] uint64_t high_water() const { return high_water_; }

 private:
  struct Entry {
    Block block;
    bool is_mapped = false, is_freed = false, is_held = false;
  };

  // Null if the host gives no more mappings, of which Linux allows a process 65,530.
  void* map_apart(uint64_t size) {
    constexpr size_t kMostMappings = 50'000;
    constexpr int kMostTries = 100'000;
    if (entries_.size() >= kMostMappings && size < kSlot) return nullptr;
    // As much stays free after a tensor as it takes itself.
    const uint64_t span = (2 + 2 * size / kSlot) * kSlot;
    for (int tries = 0; tries < kMostTries; ++tries) {
      if (next_ + span > kEnd) next_ = kFirst;
      const uint64_t start = std::exchange(next_, next_ + span);
      if (const auto near = entries_.lower_bound(start + span);
          near != entries_.begin() && std::prev(near)->first + 2 * std::prev(near)->second.block.size + kSlot > start)
        continue;
      high_water_ = std::max(high_water_.load(), next_);
      void* data = mmap(reinterpret_cast<void*>(start), size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
      return data == MAP_FAILED ? nullptr : data;
    }
    return nullptr;
  }

  void drop_if_unused(std::map<uint64_t, Entry>::iterator entry) {
    if (!entry->second.is_freed || entry->second.is_held) return;
    auto* data = reinterpret_cast<void*>(entry->first);
    if (entry->second.is_mapped) {
      munmap(data, entry->second.block.size);
    } else {
      c10::free_cpu(data);
    }
    entries_.erase(entry);
  }

  // torch's caching allocator rounds a tensor up to 512 bytes, and reserves at least 2 MiB at a time.
  void count(const Block& block, int64_t sign) {
    const auto rounded = [](int64_t bytes, int64_t unit) { return (bytes + unit - 1) / unit * unit; };
    const auto size = static_cast<int64_t>(block.size);
    Statistics& own = statistics_[block.device];
    own[kAllocations].add(sign);
    own[kRequestedBytes].add(sign * size);
    own[kAllocatedBytes].add(sign * rounded(size, 512));
    const int64_t lacking = own[kAllocatedBytes].current - own[kReservedBytes].current;
    if (lacking > 0) own[kReservedBytes].add(rounded(lacking, 2 << 20));
    c10::reportMemoryUsageToProfiler(reinterpret_cast<void*>(block.start), sign * rounded(size, 512),
                                     own[kAllocatedBytes].current, own[kReservedBytes].current,
                                     {c10::kCUDA, static_cast<c10::DeviceIndex>(block.device)});
  }

  std::mutex mutex_;
  std::map<uint64_t, Entry> entries_;
  std::vector<std::pair<uint64_t, uint64_t>> freed_;
  std::vector<Statistics> statistics_;
  int64_t capacity_ = 0;
  uint64_t next_ = kFirst;
  std::atomic<uint64_t> high_water_ = kFirst, serial_ = 0;
};

class PinnedAllocator final : public c10::Allocator {
 public:
  static PinnedAllocator& get() {
    static auto* const allocator = new PinnedAllocator;
    return *allocator;
  }

  c10::DataPtr allocate(size_t size) override {
    char* data = static_cast<char*>(c10::alloc_cpu(std::max<size_t>(size, 1)));
    const std::scoped_lock lock(mutex_);
    ends_[data] = data + size;
    return {data, data, free, c10::DeviceType::CPU};
  }
  void copy_data(void* to, const void* from, size_t size) const override { std::memcpy(to, from, size); }

  bool has(const void* data) {
    const std::scoped_lock lock(mutex_);
    const auto next = ends_.upper_bound(data);
    return next != ends_.begin() && data <= std::prev(next)->second;
  }

 private:
  static void free(void* data) {
    const std::scoped_lock lock(get().mutex_);
    get().ends_.erase(data);
    c10::free_cpu(data);
  }

  std::mutex mutex_;
  std::map<const void*, const void*> ends_;
};

}  // namespace wavecast::torch_device

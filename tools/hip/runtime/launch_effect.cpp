#include "tools/hip/runtime/launch_effect.h"

#include <cstring>

namespace wavecast::hip {
namespace {

constexpr uint64_t kMostBytesOfLaunch = 256 << 20;

// `ranges` are in order. An atomic is of both kinds.
Stretches stretches_except(std::span<const AccessRange> ranges, AccessRange::Kind left_out) {
  Stretches all;
  for (const AccessRange& range : ranges) {
    if (range.kind == left_out) continue;
    if (all.empty() || all.back().second < range.first) all.emplace_back(range.first, range.end);
    all.back().second = std::max(all.back().second, range.end);
  }
  return all;
}

bool share_a_byte(const Stretches& some, const Stretches& others) {
  auto other = others.begin();
  for (const auto& [first, end] : some) {
    while (other != others.end() && other->second <= first) ++other;
    if (other != others.end() && other->first < end) return true;
  }
  return false;
}

uint64_t length_of(const Stretches& stretches) {
  uint64_t bytes = 0;
  for (const auto& [first, end] : stretches) bytes += end - first;
  return bytes;
}

std::vector<uint8_t> bytes_in(const Memory& memory, const Stretches& stretches) {
  std::vector<uint8_t> bytes;
  bytes.reserve(length_of(stretches));
  for (const auto& [first, end] : stretches)
    bytes.insert(bytes.end(), memory.data.get() + first, memory.data.get() + end);
  return bytes;
}

bool has_bytes_in(const Memory& memory, const Stretches& stretches, const uint8_t* bytes) {
  return std::ranges::all_of(stretches, [&](const auto& stretch) {
    const uint64_t length = stretch.second - stretch.first;
    return std::memcmp(memory.data.get() + stretch.first, std::exchange(bytes, bytes + length), length) == 0;
  });
}

}  // namespace

LaunchEffect::LaunchEffect(const std::vector<MemoryRef>& given, const std::vector<AccessRange>* ranges,
                           bool keeps_bytes) {
  uint64_t kept = 0;
  for (const MemoryRef& memory : given) {
    // The ranges lack what the host's half of malloc does.
    if (ranges == nullptr || memory->kind == Memory::Kind::heap) {
      parts_.push_back({memory, memory->version});
      continue;
    }
    const std::span own = std::ranges::equal_range(*ranges, memory->data.get(), {}, &AccessRange::memory);
    if (own.empty()) continue;
    Stretches reads = stretches_except(own, AccessRange::Kind::write),
              writes = stretches_except(own, AccessRange::Kind::read);
    const bool overwrites_input = share_a_byte(reads, writes);
    // The host changes its memory without a new version.
    Part& part =
        parts_.emplace_back(Part{memory, memory->is_on_host() ? UINT64_MAX : memory->version, !overwrites_input});
    const uint64_t bytes = length_of(reads) + length_of(writes);
    // Other threads may change registered memory even during a launch.
    part.has_bytes = keeps_bytes && kept + bytes <= kMostBytesOfLaunch && memory->kind != Memory::Kind::registered;
    if (!part.has_bytes) continue;
    kept += bytes;
    part.output = bytes_in(*memory, writes);
    const KeptResults results(std::span<const Buffer>(&memory->buffer, overwrites_input ? 1 : 0));
    part.input = bytes_in(*memory, reads);
    part.reads = std::move(reads);
    part.writes = std::move(writes);
  }
}

void LaunchEffect::note_versions() {
  for (Part& part : parts_) {
    const uint64_t version = part.memory.lock()->version;
    part.is_final = part.version != UINT64_MAX && (part.is_final || part.version == version);
    part.version = version;
  }
}

std::optional<std::vector<MemoryRef>> LaunchEffect::apply(const Turn& turn) {
  Checks& checks = turn.runtime.device.checks();
  const auto is_as_left = [](const Part& part, const Memory& memory) {
    return part.is_final && part.version == memory.version;
  };
  const auto has_same_input = [&](const Part& part, const Memory& memory) {
    return part.has_bytes && has_bytes_in(memory, part.reads, part.input.data()) &&
           std::ranges::all_of(part.reads, [&](const auto& read) {
             return unwritten_parts(checks, memory, read.first, read.second - read.first).empty();
           });
  };
  std::vector<MemoryRef> touched;
  for (const Part& part : parts_) {
    const MemoryRef& memory = touched.emplace_back(part.memory.lock());
    if (!memory || memory->is_freed || memory->is_dormant || !turn.runtime.can_reach(turn.stream.device, *memory) ||
        !(is_as_left(part, *memory) || has_same_input(part, *memory)))
      return std::nullopt;
  }
  for (size_t i = 0; i < parts_.size(); ++i) {
    Part& part = parts_[i];
    Memory& memory = *touched[i];
    if (is_as_left(part, memory)) continue;
    if (!part.writes.empty() && (memory.version == 0 || !has_bytes_in(memory, part.writes, part.output.data())))
      ++memory.version;
    const uint8_t* next = part.output.data();
    for (const auto& [first, end] : part.writes) {
      std::memcpy(memory.data.get() + first, std::exchange(next, next + (end - first)), end - first);
      set_written(checks, memory, first, end - first, true);
    }
    part.version = memory.version;
  }
  return touched;
}

uint64_t LaunchEffect::size() const {
  uint64_t bytes = 0;
  for (const Part& part : parts_) {
    bytes += sizeof part + part.input.size() + part.output.size() +
             sizeof(Stretches::value_type) * (part.reads.size() + part.writes.size());
  }
  return bytes;
}

}  // namespace wavecast::hip

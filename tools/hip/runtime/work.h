// What a stream can be given to do. A graph's nodes hold the same values.
#pragma once

#include <variant>

#include "checks/races/queue_races.h"
#include "models/overlap.h"
#include "tools/hip/runtime/address_space.h"

struct ihipModuleSymbol_t;

namespace wavecast::hip {

using Function = ihipModuleSymbol_t;

struct Marker {
  std::vector<std::shared_ptr<const void>> kept;  // until it is passed
};

struct KernelWork {
  std::shared_ptr<Function> function;
  Dim3 grid{1, 1, 1}, block{1, 1, 1}, cluster{1, 1, 1};
  uint64_t dynamic_lds = 0;
  std::vector<uint8_t> arguments;  // the explicit ones, packed
  bool is_cooperative = false;
};

// In bytes, rows and slices.
struct Extent {
  uint64_t width = 0, height = 1, depth = 1;

  [[nodiscard]] bool is_empty() const { return width == 0 || height == 0 || depth == 0; }
  [[nodiscard]] uint64_t bytes() const { return width * height * depth; }
};

struct Region {
  uint64_t address = 0, pitch = 0, slice_pitch = 0;

  Region() = default;
  Region(const void* start, uint64_t pitch = 0, uint64_t slice_pitch = 0)
      : address(reinterpret_cast<uint64_t>(start)), pitch(pitch), slice_pitch(slice_pitch) {}
  // From its first byte to its last; the largest number if that overflows.
  [[nodiscard]] uint64_t span(const Extent& extent) const;
};

struct CopyWork {
  Region to, from;
  Extent extent;
  Storage staged;  // holds `from`, if the caller may reuse its memory before the copy runs
};

struct FillWork {
  Region to;
  Extent extent;
  uint32_t value = 0;
  int element_bytes = 1;
};

// It runs on a thread of its own, outside the runtime.
struct HostWork {
  std::function<void()> call;
};

struct ValueWork {
  enum class Action : uint8_t { write, wait_at_least, wait_equal, wait_and, wait_nor };

  Action action = Action::write;
  uint64_t address = 0, value = 0, mask = ~uint64_t{0};
  int bytes = 4;
};

// Of stream-ordered memory, whose address exists before this runs. For the checks each counts as a write of all of it.
struct LifetimeWork {
  enum class Action : uint8_t { begin, end };

  Action action = Action::begin;
  MemoryRef memory;
};

using Work = std::variant<Marker, KernelWork, CopyWork, FillWork, HostWork, ValueWork, LifetimeWork>;

using Cost = WorkCost;

// What carrying out a piece of work has given.
struct Outcome {
  std::string_view kind;  // as a Span has it; empty for work that a timeline leaves out
  Cost cost;
  QueuedWork accesses;  // its owners are Memory
  uint64_t bytes = 0;
  int record = -1;
};

}  // namespace wavecast::hip

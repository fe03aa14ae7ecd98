// What a launch has read and written. Another with the same arguments that finds the same input need not run.
#pragma once

#include "tools/hip/runtime/runtime.h"
#include "tools/hip/runtime/written.h"

namespace wavecast::hip {

class LaunchEffect {
 public:
  // Before the launch's writes are committed. `ranges` is null if they are not known, and then no byte may have
  // changed. With `keeps_bytes` it can also follow others who overwrite the output, or put the input back.
  LaunchEffect(const std::vector<MemoryRef>& given, const std::vector<AccessRange>* ranges, bool keeps_bytes);

  // Once they are committed.
  void note_versions();
  // Gives the memory what the launch would, if that is known. Returns what it touches.
  std::optional<std::vector<MemoryRef>> apply(const Turn& turn);
  // Of the host's memory.
  [[nodiscard]] uint64_t size() const;

 private:
  struct Part {
    std::weak_ptr<Memory> memory;
    uint64_t version = 0;
    bool is_final = false;  // while the version stays, the launch would read the same, and write what is there
    bool has_bytes = false;
    Stretches reads, writes;  // with the next two, only if it has the bytes
    std::vector<uint8_t> input, output;
  };

  std::vector<Part> parts_;
};

}  // namespace wavecast::hip

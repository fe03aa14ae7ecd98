// The bytes of a file as they were when it was opened, whatever becomes of it. A mapping of the file itself would
// follow a rewrite, and end the process with SIGBUS once the file is shorter.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "support/host/descriptor.h"

namespace wavecast {

// Changes whenever the file does; the change time moves even when a copy keeps the other. Empty if there is no file.
std::string file_stamp(const std::filesystem::path& path);

class Snapshot {
 public:
  using Sink = std::function<void(std::string_view piece)>;
  // Bytes that are taken or unpacked from a file, such as one array of an archive.
  struct Part {
    std::string name;  // tells it from the file's other parts
    uint64_t bytes = 0;
    std::function<void(const Sink&)> read;  // gives all of them in order, or refuses
  };

  // `stamp` is from before anything was read. A small file is copied at once, and a large one by hold() or map().
  Snapshot(std::filesystem::path path, std::string stamp, uint64_t bytes);
  Snapshot(std::filesystem::path path, std::string stamp, Part part);

  // Refuses if the file has changed before it could be copied.
  void hold();
  // A private, writable copy. Those of a large file share the pages that they do not write.
  [[nodiscard]] std::shared_ptr<uint8_t> map();

 private:
  std::filesystem::path path_;
  std::string stamp_;
  Part part_;  // with no `read` for the whole file
  std::mutex mutex_;
  bool is_held_ = false;
  std::string small_;
  std::shared_ptr<Descriptor> large_;
};

}  // namespace wavecast

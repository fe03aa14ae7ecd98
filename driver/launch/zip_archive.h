// A zip archive on disk, whose members are stored or deflated.
#pragma once

#include <vector>

#include "support/host/snapshot.h"

struct zip;

namespace wavecast {

class ZipArchive {
 public:
  explicit ZipArchive(std::filesystem::path path);

  [[nodiscard]] std::vector<std::string> names() const;
  [[nodiscard]] bool has(const std::string& member) const;
  // Unpacked. Refuses a size that the file cannot hold.
  [[nodiscard]] uint64_t size_of(const std::string& member) const;
  // So many, or all of a shorter member.
  [[nodiscard]] std::string first_bytes(const std::string& member, uint64_t count) const;
  // It opens the file again when it is read.
  [[nodiscard]] Snapshot::Part part(const std::string& member, uint64_t offset, uint64_t bytes) const;

 private:
  void read(const std::string& member, uint64_t offset, uint64_t bytes, const Snapshot::Sink& sink) const;

  std::filesystem::path path_;
  std::shared_ptr<zip> zip_;
};

}  // namespace wavecast

#include "support/host/snapshot.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <map>
#include <tuple>

#include "support/host/interruption.h"
#include "support/host/memory_limits.h"
#include "support/input.h"
#include "support/text_file.h"

namespace wavecast {
namespace {

// A larger one takes a descriptor, of which a process has few.
constexpr uint64_t kLargestSmallFile = 4 << 20;

void check_copying(bool has_worked, const std::filesystem::path& path) {
  if (!has_worked) refuse("cannot keep a copy of {} in memory: {}", path.string(), std::strerror(errno));
}

std::shared_ptr<Descriptor> file_in_memory(const std::filesystem::path& path, off_t bytes) {
  auto copy = std::make_shared<Descriptor>(memfd_create("wavecast", MFD_CLOEXEC));
  check_copying(copy->is_open() && ftruncate(copy->get(), bytes) == 0, path);
  return copy;
}

std::shared_ptr<Descriptor> copy_of_large_part(const std::filesystem::path& path, const Snapshot::Part& part) {
  auto copy = file_in_memory(path, static_cast<off_t>(part.bytes));
  part.read([&](std::string_view piece) {
    Interruptible::check();
    check_memory_left();
    check_copying(write(copy->get(), piece.data(), piece.size()) == std::ssize(piece), path);
  });
  return copy;
}

// Holes stay holes.
std::shared_ptr<Descriptor> copy_of_large_file(const std::filesystem::path& path, off_t bytes) {
  constexpr off_t kPieceBytes = 16 << 20;
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.is_open()) refuse_unreadable(path, errno);
  auto copy = file_in_memory(path, bytes);
  for (off_t at = 0; (at = lseek(file.get(), at, SEEK_DATA)) >= 0 && at < bytes;) {
    Interruptible::check();
    check_memory_left();
    lseek(copy->get(), at, SEEK_SET);
    const ssize_t count = sendfile(copy->get(), file.get(), &at, std::min(kPieceBytes, bytes - at));
    check_copying(count >= 0 || errno == EINTR, path);
    if (count == 0) break;
  }
  return copy;
}

}  // namespace

std::string file_stamp(const std::filesystem::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return "";
  return fmt::format("{} {} {}.{} {}.{}", status.st_ino, status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec,
                     status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

Snapshot::Snapshot(std::filesystem::path path, std::string stamp, uint64_t bytes)
    : Snapshot(std::move(path), std::move(stamp), Part{.bytes = bytes}) {}

Snapshot::Snapshot(std::filesystem::path path, std::string stamp, Part part)
    : path_(std::move(path)), stamp_(std::move(stamp)), part_(std::move(part)) {
  if (part_.bytes <= kLargestSmallFile) hold();
}

void Snapshot::hold() {
  const std::scoped_lock lock(mutex_);
  if (is_held_) return;
  // The variants of a sweep share one copy.
  static std::mutex shared_mutex;
  static std::map<std::tuple<std::filesystem::path, std::string, std::string>, std::weak_ptr<Descriptor>> shared;
  const std::scoped_lock shared_lock(shared_mutex);
  std::erase_if(shared, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<Descriptor> large = shared[{path_, stamp_, part_.name}].lock();
  std::string small;
  const auto check_unchanged = [&](bool is_whole) {
    if (!is_whole || file_stamp(path_) != stamp_)
      refuse("{} changed while it was read; run again once it is written", path_.string());
  };
  check_unchanged(true);
  if (part_.bytes > kLargestSmallFile) {
    if (!large)
      large =
          part_.read ? copy_of_large_part(path_, part_) : copy_of_large_file(path_, static_cast<off_t>(part_.bytes));
  } else if (part_.read) {
    part_.read([&](std::string_view piece) { small += piece; });
  } else {
    small = read_file(path_);
  }
  check_unchanged(large || small.size() == part_.bytes);
  shared[{path_, stamp_, part_.name}] = large_ = large;
  small_ = std::move(small);
  is_held_ = true;
}

std::shared_ptr<uint8_t> Snapshot::map() {
  hold();
  const uint64_t bytes = std::max<uint64_t>(part_.bytes, 1);
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE | (large_ ? 0 : MAP_ANONYMOUS),
                     large_ ? large_->get() : -1, 0);
  if (pages == MAP_FAILED) refuse("cannot read {}: {}", path_.string(), out_of_memory_message());
  std::memcpy(pages, small_.data(), small_.size());
  return {static_cast<uint8_t*>(pages), [bytes](uint8_t* start) { munmap(start, bytes); }};
}

}  // namespace wavecast

#include "driver/launch/zip_archive.h"

#include <zip.h>

#include <algorithm>

#include "sim/memory/host_memory.h"
#include "support/host/interruption.h"
#include "support/input.h"

namespace wavecast {
namespace {

zip_stat_t zip_entry(zip_t* archive, const std::string& member) {
  zip_stat_t entry;
  if (zip_stat(archive, member.c_str(), 0, &entry) != 0) refuse("the archive lacks its member {}", quote(member));
  return entry;
}

}  // namespace

ZipArchive::ZipArchive(std::filesystem::path path) : path_(std::move(path)) {
  int code = 0;
  zip_t* const opened = zip_open(path_.c_str(), ZIP_RDONLY, &code);
  if (opened == nullptr) {
    if (code == ZIP_ER_NOZIP) refuse("the zip archive is truncated: its directory is missing");
    zip_error_t error;
    zip_error_init_with_code(&error, code);
    const std::string cause = zip_error_strerror(&error);
    zip_error_fini(&error);
    refuse("the zip archive is truncated or damaged: {}", cause);
  }
  zip_.reset(opened, zip_discard);
}

std::vector<std::string> ZipArchive::names() const {
  std::vector<std::string> names;
  for (zip_int64_t i = 0; i < zip_get_num_entries(zip_.get(), 0); ++i) {
    if (const char* name = zip_get_name(zip_.get(), i, 0)) names.emplace_back(name);
  }
  return names;
}

bool ZipArchive::has(const std::string& member) const { return zip_name_locate(zip_.get(), member.c_str(), 0) >= 0; }

uint64_t ZipArchive::size_of(const std::string& member) const {
  constexpr uint64_t kBestDeflation = 1032;
  const zip_stat_t entry = zip_entry(zip_.get(), member);
  if (entry.comp_method != ZIP_CM_STORE && entry.comp_method != ZIP_CM_DEFLATE)
    refuse("{} is packed by zip's method {}; only stored and deflated members are read", quote(member),
           entry.comp_method);
  std::error_code ignored;
  const uint64_t packed = std::min<uint64_t>(entry.comp_size, std::filesystem::file_size(path_, ignored));
  if (entry.size / (entry.comp_method == ZIP_CM_STORE ? 1 : kBestDeflation) > packed)
    refuse("the archive is damaged: {} claims {} bytes, which its {} cannot hold", quote(member), entry.size, packed);
  return entry.size;
}

std::string ZipArchive::first_bytes(const std::string& member, uint64_t count) const {
  std::string bytes;
  read(member, 0, std::min(count, size_of(member)), [&](std::string_view piece) { bytes += piece; });
  return bytes;
}

Snapshot::Part ZipArchive::part(const std::string& member, uint64_t offset, uint64_t bytes) const {
  const bool is_stored = zip_entry(zip_.get(), member).comp_method == ZIP_CM_STORE;
  return {fmt::format("{} {} {}", member, offset, bytes), bytes, [=, path = path_](const Snapshot::Sink& sink) {
            check_host_memory(is_stored ? bytes : offset + bytes, "unpacking it needs", "save a smaller array");
            ZipArchive(path).read(member, offset, bytes, sink);
          }};
}

void ZipArchive::read(const std::string& member, uint64_t offset, uint64_t bytes, const Snapshot::Sink& sink) const {
  constexpr uint64_t kPieceBytes = 1 << 20;
  const zip_stat_t entry = zip_entry(zip_.get(), member);
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(zip_fopen_index(zip_.get(), entry.index, 0), zip_fclose);
  if (!file) refuse("cannot unpack {}: {}", quote(member), zip_strerror(zip_.get()));
  const auto check = [&](bool has_worked, std::string_view otherwise) {
    if (has_worked) return;
    const bool has_cause = zip_error_code_zip(zip_file_get_error(file.get())) != ZIP_ER_OK;
    refuse("the archive is damaged in {}: {}", quote(member), has_cause ? zip_file_strerror(file.get()) : otherwise);
  };
  std::string piece(std::min(kPieceBytes, offset + bytes + 1), '\0');
  const auto pass = [&](uint64_t left, const Snapshot::Sink& to) {
    while (left > 0) {
      Interruptible::check();
      const zip_int64_t count = zip_fread(file.get(), piece.data(), std::min(left, piece.size()));
      check(count > 0, "it is shorter than the directory says");
      to({piece.data(), static_cast<size_t>(count)});
      left -= count;
    }
  };
  const bool can_seek = entry.comp_method == ZIP_CM_STORE && offset != 0;
  if (can_seek) check(zip_fseek(file.get(), static_cast<zip_int64_t>(offset), SEEK_SET) == 0, "it cannot be searched");
  if (!can_seek) pass(offset, [](std::string_view) {});
  pass(bytes, sink);
  // libzip compares the checksum on reading past the end. torch.save can be told to write none.
  if (bytes == entry.size && entry.crc != 0)
    check(zip_fread(file.get(), piece.data(), 1) == 0, "it is longer than the directory says");
}

}  // namespace wavecast

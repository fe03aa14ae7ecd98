#include "driver/launch/npy.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <map>
#include <numeric>

#include "driver/launch/zip_archive.h"
#include "support/expression.h"
#include "support/host/files.h"

namespace wavecast {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr uint64_t kLongestHeader = 1 << 20;

Cursor value_of(std::string_view header, std::string_view key) {
  const size_t at = header.find(key);
  if (at == std::string_view::npos || at + key.size() >= header.size()) refuse("the header lacks '{}'", key);
  Cursor cursor(header.substr(at + key.size() + 1));
  cursor.expect(":");
  return cursor;
}

int64_t whole_number(std::string_view text) {
  int64_t number = -1;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), number);
  if (parsed.ptr != text.data() + text.size() || number < 0)
    refuse("the header has {} where a size belongs", quote(text));
  return number;
}

// `type` is without its byte order.
std::string other_elements(std::string_view type) {
  const std::map<char, std::string_view> kinds = {{'[', "structured records; save each field as an array of its own"},
                                                  {'O', "pickled Python objects; convert the array with .astype()"},
                                                  {'c', "complex numbers; save a .view() of them as floats"},
                                                  {'U', "strings"},
                                                  {'S', "strings"},
                                                  {'M', "dates"},
                                                  {'m', "time spans"}};
  const auto found = kinds.find(type.empty() ? ' ' : type[0]);
  return found == kinds.end() ? "their type is " + quote(type) : "they are " + std::string(found->second);
}

StoredArray parse_npy_header(std::string_view header) {
  const auto quoted = split(value_of(header, "descr").rest(), "'\"");
  std::string_view type = quoted.empty() ? "" : quoted.front();
  StoredArray array{.big_endian = type.starts_with('>')};
  if (type.find_first_of("<>|=") == 0) type.remove_prefix(1);
  if (type.size() != 2 || std::string_view("fiubV").find(type[0]) == std::string_view::npos ||
      std::string_view("1248").find(type[1]) == std::string_view::npos) {
    refuse("its elements are not plain numbers: {}", other_elements(type));
  }
  array.element = {type[0], type[1] - '0'};
  for (const auto extent : split(value_of(header, "shape").take_bracketed(), ",L"))
    array.shape.push_back(whole_number(extent));
  if (value_of(header, "fortran_order").take("True") && array.bytes() != 0) {
    std::exclusive_scan(array.shape.begin(), array.shape.end(), std::back_inserter(array.strides), int64_t{1},
                        std::multiplies<>{});
  }
  return array;
}

}  // namespace

bool starts_like_npy(std::string_view start) {
  return start.starts_with(kMagic) || (!start.empty() && kMagic.starts_with(start));
}

StoredArray read_npy_header(const FirstBytes& first_bytes, uint64_t size) {
  constexpr size_t kLongestPrefix = 12;
  const std::string start = first_bytes(kLongestPrefix);
  if (!starts_like_npy(start)) refuse("this is not an .npy file");
  if (start.size() < kLongestPrefix) refuse("the file is truncated in its header");
  if (start[6] < 1 || start[6] > 3)
    refuse("this is an .npy file of version {}; this wavecast reads versions 1 to 3", static_cast<int>(start[6]));
  const size_t length_bytes = start[6] == 1 ? 2 : 4;
  uint32_t length = 0;
  std::memcpy(&length, &start[8], length_bytes);
  const uint64_t offset = 8 + length_bytes + length;
  if (offset > size) refuse("the file is truncated in its header");
  if (length > kLongestHeader) refuse("its header is larger than 1 MiB, the limit");
  StoredArray array = parse_npy_header(first_bytes(offset).substr(8 + length_bytes));
  array.offset = offset;
  if (size - offset < array.bytes())
    refuse("the file is truncated: its shape {} needs {} bytes, and it has {}", array.shape, array.bytes(),
           size - offset);
  return array;
}

ArchivedArray find_in_npz(const ZipArchive& zip, const ArrayChooser& choose) {
  constexpr std::string_view kExtension = ".npy";
  std::vector<std::string> names;
  for (const std::string& member : zip.names()) {
    if (member.ends_with(kExtension) && !member.starts_with("__MACOSX/"))
      names.push_back(member.substr(0, member.size() - kExtension.size()));
  }
  if (names.empty()) refuse("it is a zip archive with no array in it; np.savez and torch.save write those that serve");
  const std::string member = names[choose(names)] + std::string(kExtension);
  const uint64_t size = zip.size_of(member);
  StoredArray array = read_npy_header([&](uint64_t count) { return zip.first_bytes(member, count); }, size);
  const uint64_t rest = size - array.offset - array.bytes();
  if (rest != 0) refuse("the archive is damaged: {} bytes follow the array", rest);
  return {std::move(array), zip.part(member, 0, size)};
}

void write_npy(const std::filesystem::path& path, const Buffer& buffer, const uint8_t* data) {
  std::string header = fmt::format("{{'descr': '<{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                   StoredElement::of(*buffer.dtype).kind, buffer.dtype->bytes,
                                   fmt::join(buffer.shape, ", "), buffer.shape.size() == 1 ? "," : "");
  constexpr size_t kPrefixBytes = 10, kAlignment = 64;
  header.append(kAlignment - 1 - (kPrefixBytes + header.size()) % kAlignment, ' ').push_back('\n');
  const std::string version_and_length{1, 0, static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)};
  write_atomically(path, {kMagic, version_and_length, header, {reinterpret_cast<const char*>(data), buffer.bytes()}});
}

}  // namespace wavecast

#include "driver/launch/array_file.h"

#include <algorithm>
#include <fstream>

#include "driver/launch/npy.h"
#include "driver/launch/safetensors.h"
#include "driver/launch/torch_file.h"
#include "support/notice.h"
#include "support/paths.h"
#include "support/text_file.h"

namespace wavecast {
namespace {

// What else a file that starts so is likely to be.
std::string_view other_format(std::string_view start) {
  constexpr std::string_view kTorchMagic = "\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
  if (start.empty()) return ", as it is empty";
  if (start.find(kTorchMagic) != std::string_view::npos)
    return " but torch.save's legacy format; load it and save it again, with PyTorch 1.6 or later and its defaults";
  if (start.starts_with('\x80')) return " but a pickle; save the array with np.save or torch.save";
  if (start.starts_with("version http")) return " but a Git LFS pointer; fetch it with 'git lfs pull'";
  return start.starts_with("\x1f\x8b") ? " but a gzip file; unpack it" : "; np.save writes one";
}

std::string some_names(const std::vector<std::string>& names) {
  constexpr size_t kMostListed = 20;
  std::vector<std::string> listed;
  for (size_t i = 0; i < std::min(names.size(), kMostListed); ++i) listed.push_back(quote(names[i]));
  return join(listed, ", ") +
         (names.size() > kMostListed ? fmt::format(" and {} more", names.size() - kMostListed) : "");
}

size_t choose_array(const std::vector<std::string>& names, const ArrayAddress& address, std::string_view buffer) {
  if (names.empty()) refuse("it holds no array");
  if (!address.name && names.size() == 1) return 0;
  const std::string wanted = address.name.value_or(std::string(buffer));
  const auto count = std::ranges::count(names, wanted);
  if (count == 1) return std::ranges::find(names, wanted) - names.begin();
  if (count > 1) refuse("{} of its arrays are named {}", count, quote(wanted));
  if (names.front().empty() && names.size() == 1)
    refuse("its one array has no name; leave out {}", quote(":" + wanted));
  if (address.name)
    refuse("it has no array {}{}; it has {}", quote(wanted), did_you_mean(wanted, names), some_names(names));
  refuse("none of its {} arrays is named like the buffer {}; choose one as {}:NAME from {}", names.size(),
         quote(buffer), address.path, some_names(names));
}

class ArrayOpener {
 public:
  ArrayOpener(const std::filesystem::path& folder, const ArrayAddress& address, std::string_view buffer)
      : path_(folder / address.path), address_(address), buffer_(buffer), label_(path_.string()) {
    std::error_code error;
    const std::filesystem::file_status status = std::filesystem::status(path_, error);
    if (error) refuse_unreadable(path_, error.value());
    if (!is_regular_file(status))
      refuse("{} is {}, not a file", label_, is_directory(status) ? "a folder" : "a device or a pipe");
    stamp_ = file_stamp(path_);
    size_ = std::filesystem::file_size(path_, error);
    stream_.open(path_, std::ios::binary);
    if (!stream_) refuse_unreadable(path_, errno);
  }

  StoredArray open() {
    auto [array, part] = labelled(label_, [&] { return find(); });
    array.label = label_;
    if (part.read) {
      part.read = [label = label_, read = part.read](const Snapshot::Sink& sink) {
        labelled(label, [&] { read(sink); });
      };
      array.snapshot = std::make_shared<Snapshot>(path_, stamp_, std::move(part));
    } else {
      array.snapshot = std::make_shared<Snapshot>(path_, stamp_, size_);
      if (const uint64_t rest = size_ - array.offset - array.bytes(); rest != 0)
        give_notice(fmt::format("{}: {} bytes follow its array, and are not read", label_, rest));
    }
    return std::move(array);
  }

 private:
  template <class Action>
  static std::invoke_result_t<Action> labelled(const std::string& label, const Action& action) {
    try {
      return action();
    } catch (const InputError& error) {
      refuse("{}: {}", label, error.cause());
    }
  }

  std::string first_bytes(uint64_t count) {
    std::string bytes(std::min(count, size_), '\0');
    stream_.seekg(0).read(bytes.data(), std::ssize(bytes));
    return bytes;
  }

  // An .npy file is taken whole, so it gives no part.
  ArchivedArray find() {
    const FirstBytes read = [&](uint64_t count) { return first_bytes(count); };
    const ArrayChooser choose = [&](const std::vector<std::string>& names) {
      const size_t chosen = choose_array(names, address_, buffer_);
      if (!names[chosen].empty()) label_ += ":" + names[chosen];
      return chosen;
    };
    const std::string start = first_bytes(32);
    if (starts_like_npy(start)) {
      choose({""});
      return {read_npy_header(read, size_)};
    }
    if (starts_like_safetensors(start)) return find_in_safetensors(path_, read, size_, choose);
    if (start.starts_with("PK")) {
      const ZipArchive zip(path_);
      return is_torch_file(zip) ? find_in_torch_file(zip, choose) : find_in_npz(zip, choose);
    }
    if (start.size() <= 8 && has_extension(path_, {".safetensors"})) refuse("the file is truncated in its header");
    refuse("this is not an .npy file or an archive of arrays{}", other_format(start));
  }

  std::filesystem::path path_;
  const ArrayAddress& address_;
  std::string_view buffer_;
  std::string label_, stamp_;
  uint64_t size_ = 0;
  std::ifstream stream_;
};

}  // namespace

ArrayAddress ArrayAddress::parse(const std::filesystem::path& folder, const std::string& written) {
  constexpr size_t kLongestPath = 4096;
  const auto cut_at = [&](size_t colon) {
    return ArrayAddress{meant_path(folder, written.substr(0, colon)),
                        colon == std::string::npos ? std::nullopt : std::optional(written.substr(colon + 1))};
  };
  std::error_code ignored;
  ArrayAddress whole = cut_at(std::string::npos);
  if (std::filesystem::exists(folder / whole.path, ignored)) return whole;
  for (size_t colon = written.find(':'); colon < kLongestPath; colon = written.find(':', colon + 1)) {
    ArrayAddress cut = cut_at(colon);
    if (std::filesystem::is_regular_file(folder / cut.path, ignored) ||
        has_extension(cut.path, {".npz", ".safetensors", ".pt", ".pth"})) {
      return cut;
    }
  }
  return whole;
}

StoredArray open_array(const std::filesystem::path& folder, const ArrayAddress& address, std::string_view buffer) {
  return ArrayOpener(folder, address, buffer).open();
}

}  // namespace wavecast

#include "tools/report/page.h"

#include "tools/report/printable.h"

namespace wavecast {

void Page::row(std::string_view label, std::string_view text) {
  constexpr size_t kRoom = kWidth - kLabelWidth;
  do {
    size_t end = text.size() <= kRoom ? text.size() : text.rfind(' ', kRoom);
    if (end == std::string_view::npos || end == 0) end = std::min(text.find(' ', kRoom), text.size());
    text_ += fmt::format("{:<{}} {}\n", label, kLabelWidth - 1, text.substr(0, end));
    text = trim(text.substr(end));
    label = "";
  } while (!text.empty());
}

void Page::short_row(std::string_view label, std::string_view text) {
  constexpr size_t kRoom = kWidth - kLabelWidth;
  text_ += fmt::format("{:<{}} {}{}\n", label, kLabelWidth - 1, text.substr(0, text.size() > kRoom ? kRoom - 3 : kRoom),
                       text.size() > kRoom ? "..." : "");
}

void Page::gap() {
  if (!text_.empty() && !text_.ends_with("\n\n")) text_ += '\n';
}

std::string brief(const FilePlace& place) {
  return FilePlace{std::filesystem::path(place.file).filename().string(), place.line}.text();
}

std::string counted(uint64_t count, std::string_view noun, std::string_view plural_ending) {
  return fmt::format("{} {}{}", grouped(count), noun, count == 1 ? "" : plural_ending);
}

}  // namespace wavecast

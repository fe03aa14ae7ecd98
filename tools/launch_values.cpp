#include "tools/launch_values.h"

#include <algorithm>
#include <charconv>
#include <cmath>

namespace wavecast {
namespace {

bool has_open_call(std::string_view text) { return std::ranges::count(text, '(') > std::ranges::count(text, ')'); }

int64_t bounded(const LaunchValues& values, const FilePlace& place, const std::string& text, std::string_view what,
                int64_t low, int64_t high) {
  int64_t number = 0;
  try {
    number = values.parameters.evaluate(text);
  } catch (const InputError& error) {
    refuse_at(place, "{}: {}", what, error.cause());
  }
  if (number < low || number > high) refuse_at(place, "{} must be from {} to {}, not {}", what, low, high, number);
  return number;
}

template <class Number>
bool parse_whole_text(std::string_view text, Number& number) {
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), number);
  return parsed.ec == std::errc() && parsed.ptr == text.data() + text.size();
}

}  // namespace

int64_t LaunchValues::integer(const YAML::Node& node, std::string_view what, int64_t low, int64_t high) const {
  return bounded(*this, file.place(node), file.text(node, what), what, low, high);
}

std::vector<int64_t> LaunchValues::integers(const YAML::Node& node, std::string_view what, int64_t low,
                                            int64_t high) const {
  if (!node.IsSequence()) return {integer(node, what, low, high)};
  std::vector<std::string> items;
  for (const auto& item : node) {
    const std::string text = file.text(item, fmt::format("each entry of {}", what));
    !items.empty() && has_open_call(items.back()) ? void(items.back() += "," + text) : items.push_back(text);
  }
  std::vector<int64_t> numbers;
  numbers.reserve(items.size());
  for (const auto& item : items) numbers.push_back(bounded(*this, file.place(node), item, what, low, high));
  return numbers;
}

double LaunchValues::real(const YAML::Node& node, std::string_view what) const {
  const std::string text = file.text(node, what);
  if (double number = 0; parse_whole_text(parameters.resolve(text), number)) return number;
  try {
    return parameters.real(text);
  } catch (const InputError& error) {
    refuse_at(file.place(node), "{}: {}", what, error.cause());
  }
}

uint64_t LaunchValues::bits(const YAML::Node& node, std::string_view what, const DType& type) const {
  if (type.is_float()) {
    const double number = real(node, what);
    const uint64_t encoded = type.encode(number);
    const long double stored = type.decode(encoded);
    if ((std::isfinite(number) && !std::isfinite(stored)) ||
        (type.kind == DType::Kind::e8m0 && stored != number && !std::isnan(number))) {
      refuse_at(file.place(node), "{}: {} cannot hold {}", what, type.name, number);
    }
    return encoded;
  }
  const std::string& text = file.text(node, what);
  const bool is_signed = type.kind == DType::Kind::signed_integer;
  if (text == "true" || text == "false") return text == "true" ? 1 : 0;
  if (uint64_t large = 0; type.bytes == 8 && !is_signed && parse_whole_text(text, large)) return large;
  const bool is_hex = text.starts_with("0x");
  const auto high = static_cast<int64_t>(low_bits(std::min(63, 8 * type.bytes - (is_signed && !is_hex ? 1 : 0))));
  const int64_t low = is_signed || (is_hex && type.bytes == 8) ? -high - 1 : 0;
  return static_cast<uint64_t>(integer(node, fmt::format("{} ({})", what, type.name), low, high)) &
         low_bits(8 * type.bytes);
}

void rejoin_split_calls(YAML::Node map) {
  if (!map.IsMap()) return;
  std::vector<YAML::Node> open, fragments;
  for (auto entry : map) {
    if (!open.empty() && has_open_call(open.back().Scalar()) && entry.second.IsNull() && entry.first.IsScalar()) {
      open.back() = open.back().Scalar() + "," + entry.first.Scalar();
      fragments.push_back(entry.first);
    } else if (entry.second.IsScalar()) {
      open.push_back(entry.second);
    }
  }
  for (const YAML::Node& fragment : fragments) map.remove(fragment);
}

}  // namespace wavecast

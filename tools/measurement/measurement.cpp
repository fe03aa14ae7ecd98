#include "tools/measurement/measurement.h"

#include <boost/json/stream_parser.hpp>
#include <boost/json/value.hpp>
#include <cmath>

#include "tools/compile/sources.h"
#include "tools/report/json.h"

namespace wavecast {
namespace {

namespace json = boost::json;

constexpr int kVersion = 1;

template <class Range>
json::array array_of(const Range& range) {
  json::array array;
  for (const auto& item : range) array.emplace_back(item);
  return array;
}

// A value of the document that knows its own path, for messages. It may be absent.
class Field {
 public:
  Field(const json::value* value, std::string path) : value_(value), path_(std::move(path)) {}

  [[nodiscard]] bool is_given() const { return value_ != nullptr && !value_->is_null(); }
  Field operator[](const std::string& key) const {
    if (is_given() && !value_->is_object()) wrong("an object");
    return {is_given() ? value_->get_object().if_contains(key) : nullptr, path_.empty() ? key : path_ + "." + key};
  }
  [[nodiscard]] const Field& required() const {
    if (!is_given()) refuse("'{}' is missing", path_);
    return *this;
  }
  [[nodiscard]] std::string text(const std::string& fallback = "") const {
    if (!is_given()) return fallback;
    if (!value_->is_string()) wrong("text");
    return std::string(value_->get_string());
  }
  [[nodiscard]] double number() const {
    if (!is_given()) return 0;
    const double number = value_->is_number() ? value_->to_number<double>() : -1;
    if (number < 0 || !std::isfinite(number)) wrong("a number that is not negative");
    return number;
  }
  template <class Integer>
  [[nodiscard]] Integer whole(Integer fallback) const {
    if (!is_given()) return fallback;
    if (number() != std::floor(number()) || number() >= static_cast<double>(std::numeric_limits<Integer>::max()) + 1)
      wrong("a whole number");
    return static_cast<Integer>(number());
  }
  [[nodiscard]] std::optional<bool> truth() const {
    if (!is_given()) return std::nullopt;
    if (!value_->is_bool()) wrong("true or false");
    return value_->get_bool();
  }
  [[nodiscard]] std::vector<Field> items() const {
    if (!is_given()) return {};
    if (!value_->is_array()) wrong("a list");
    std::vector<Field> items;
    for (const json::value& item : value_->get_array())
      items.emplace_back(&item, fmt::format("{}[{}]", path_, items.size()));
    return items;
  }
  [[nodiscard]] std::vector<std::string> texts() const {
    std::vector<std::string> texts;
    for (const Field& item : items()) texts.push_back(item.required().text());
    return texts;
  }
  [[nodiscard]] Dim3 sizes() const {
    Dim3 sizes{1, 1, 1};
    const std::vector<Field> given = items();
    if (given.size() > sizes.size()) wrong("a list of up to three sizes");
    for (size_t i = 0; i < given.size(); ++i) sizes[i] = given[i].required().whole<uint32_t>(1);
    return sizes;
  }
  [[noreturn]] void wrong(std::string_view wanted) const {
    refuse("'{}' must be {}, not {}", path_, wanted, quote(trim(format_json(*value_))));
  }

 private:
  const json::value* value_;
  std::string path_;
};

json::value parse_json(std::string_view text, const std::string& file) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  json::stream_parser parser;
  boost::system::error_code error;
  const size_t read = parser.write(text.data(), text.size(), error);
  if (!error) parser.finish(error);
  if (error) {
    const auto line = 1 + static_cast<int>(std::ranges::count(text.substr(0, read), '\n'));
    refuse_at({file, line}, "a measurement file is JSON, and this is not: {}", error.message());
  }
  return parser.release();
}

Measurement from_json(const Field& root) {
  if (root["format"].text() != kMeasurementFormat)
    refuse("this is no measurement file; its 'format' would be '{}'", kMeasurementFormat);
  if (const int version = root["version"].required().whole(0); version != kVersion)
    refuse("this is a measurement file of version {}; this wavecast reads version {}", version, kVersion);
  const Field device = root["device"].required(), method = root["method"];
  // A file that says nothing of the caches is held against the usual prediction, the cold one.
  Measurement measurement{{device["vendor"].text("amd"), device["name"].text(), device["target"].required().text(),
                           device["compute_units"].whole(0), device["clock_mhz"].number(), device["runtime"].text()},
                          {method["timer"].text("events"), method["warmup"].whole(0),
                           method["runs_per_sample"].whole(1), method["caches_flushed"].truth().value_or(true)},
                          root["launch"].text(),
                          root["parameters"].texts()};
  for (const Field& kernel : root["kernels"].items()) {
    measurement.kernels.push_back({kernel["name"].required().text(), kernel["hash"].text(),
                                   kernel["grid"].required().sizes(), kernel["block"].required().sizes(),
                                   kernel["cluster"].sizes(), kernel["dynamic_lds"].whole<uint32_t>(0),
                                   kernel["arguments"].texts()});
  }
  for (const Field& sample : root["samples_us"].items()) {
    if (sample.required().number() == 0) sample.wrong("a time above zero");
    measurement.samples_us.push_back(sample.number());
  }
  if (measurement.kernels.empty()) refuse("'kernels' lists no kernel");
  if (measurement.samples_us.empty()) refuse("'samples_us' lists no time");
  // Someone who edits only the median expects it to be used.
  const double median = measurement.spread().median;
  if (root["median_us"].is_given() && std::abs(root["median_us"].number() / median - 1) > 1e-3)
    refuse("'median_us' is {}, but the median of 'samples_us' is {}", root["median_us"].number(), median);
  measurement.outputs_match = root["outputs_match"].truth();
  return measurement;
}

}  // namespace

Spread spread_of(std::vector<double> samples) {
  if (samples.empty()) return {};
  std::ranges::sort(samples);
  const auto quantile = [&](double share) {
    const double place = share * static_cast<double>(samples.size() - 1), below = std::floor(place);
    return std::lerp(samples[static_cast<size_t>(below)], samples[static_cast<size_t>(std::ceil(place))],
                     place - below);
  };
  return {quantile(0.5), samples.front(), samples.back(), quantile(0.25), quantile(0.75)};
}

json::object to_json(const MeasuredDevice& device) {
  return {{"vendor", device.vendor},       {"name", device.name},
          {"target", device.target},       {"compute_units", device.compute_units},
          {"clock_mhz", device.clock_mhz}, {"runtime", device.runtime}};
}

json::object to_json(const Spread& spread) {
  return {{"lowest", spread.lowest},
          {"first_quartile", spread.first_quartile},
          {"third_quartile", spread.third_quartile},
          {"highest", spread.highest}};
}

json::object to_json(const Measurement& measurement) {
  const TimingMethod& method = measurement.method;
  const Spread spread = measurement.spread();
  json::array kernels;
  for (const MeasuredKernel& kernel : measurement.kernels) {
    kernels.push_back(json::object{{"name", kernel.name},
                                   {"hash", kernel.hash},
                                   {"grid", array_of(kernel.grid)},
                                   {"block", array_of(kernel.block)},
                                   {"cluster", array_of(kernel.cluster)},
                                   {"dynamic_lds", kernel.dynamic_lds},
                                   {"arguments", array_of(kernel.arguments)}});
  }
  return {{"format", kMeasurementFormat},
          {"version", kVersion},
          {"device", to_json(measurement.device)},
          {"method", json::object{{"timer", method.timer},
                                  {"warmup", method.warmup},
                                  {"runs_per_sample", method.runs_per_sample},
                                  {"caches_flushed", method.caches_flushed}}},
          {"launch", measurement.launch},
          {"parameters", array_of(measurement.parameters)},
          {"kernels", std::move(kernels)},
          {"outputs_match", measurement.outputs_match ? json::value(*measurement.outputs_match) : nullptr},
          {"median_us", spread.median},
          {"spread_us", to_json(spread)},
          {"samples_us", array_of(measurement.samples_us)}};
}

void write_measurement(const std::filesystem::path& path, const Measurement& measurement) {
  write_atomically(path, format_json(to_json(measurement)));
}

Measurement parse_measurement(std::string_view text, const std::string& file) {
  const json::value document = parse_json(text, file);
  if (!document.is_object()) refuse_at({file}, "this is no measurement file; that is one JSON object");
  return located_at({file}, [&] { return from_json({&document, ""}); });
}

Measurement read_measurement(const std::filesystem::path& path) {
  return parse_measurement(read_file(path), path.string());
}

}  // namespace wavecast

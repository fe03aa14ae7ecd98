#include "tools/launch_arguments.h"

#include <fmt/ranges.h>

#include <cmath>
#include <numeric>

#include "tools/npy.h"

namespace wavecast {
namespace {

constexpr double kLargestBuffer = 0x1p42;

// Two shapes agree when they are the same, or when one is just the other's element count.
bool shapes_agree(const std::vector<int64_t>& a, const std::vector<int64_t>& b) {
  const auto count = [](const auto& shape) {
    return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies<>{});
  };
  return a == b || ((a.size() <= 1 || b.size() <= 1) && count(a) == count(b));
}

class ArgumentReader {
 public:
  ArgumentReader(const YAML::Node& node, const LaunchValues& values, const std::filesystem::path& folder, Job& job)
      : node_(node), values_(values), file_(values.file), folder_(folder), job_(job), place_(file_.place(node)) {}

  void read() {
    rejoin_split_calls(node_);
    file_.check_keys(node_, "an argument",
                     {"name", "dtype", "value", "file", "shape", "fill", "seed", "expect", "rtol", "atol", "offset"});
    auto& arguments = job_.launch.arguments;
    name_ = node_["name"] ? file_.text(node_["name"], "name") : fmt::format("arg{}", arguments.size());
    if (std::ranges::count(arguments, name_, &Argument::name) != 0)
      refuse_at(place_, "two arguments are named {}", quote(name_));
    Argument argument{.name = name_, .place = place_};
    if (node_["offset"]) argument.offset = values_.integer(node_["offset"], "offset", 0, UINT16_MAX);
    node_["value"] ? read_scalar(argument) : read_buffer(argument);
    arguments.push_back(std::move(argument));
  }

 private:
  [[nodiscard]] const DType* stated_dtype() const {
    if (!node_["dtype"]) return nullptr;
    return located_at(file_.place(node_["dtype"]),
                      [&] { return &DType::named(values_.parameters.resolve(file_.text(node_["dtype"], "dtype"))); });
  }

  void forbid(std::initializer_list<const char*> keys, std::string_view reason) const {
    for (const char* key : keys) {
      if (node_[key]) refuse_at(file_.place(node_[key]), "{} cannot have '{}' {}", quote(name_), key, reason);
    }
  }

  void read_scalar(Argument& argument) const {
    forbid({"file", "shape", "fill", "seed", "expect", "rtol", "atol"}, "as well as 'value', which makes it a scalar");
    const DType* type = stated_dtype();
    if (type == nullptr) refuse_at(place_, "the scalar {} needs a dtype", quote(name_));
    argument.bits = values_.bits(node_["value"], "the value of " + quote(name_), *type);
    argument.size = type->bytes;
  }

  [[nodiscard]] std::optional<NpyFile> open(const char* key) const {
    if (!node_[key]) return std::nullopt;
    return located_at(file_.place(node_[key]), [&] { return NpyFile(folder_ / file_.text(node_[key], key)); });
  }

  void check_against(const Buffer& buffer, const NpyFile& data, const char* key, bool type_agrees) const {
    const FilePlace place = file_.place(node_[key]);
    if (!type_agrees)
      refuse_at(place, "{} has dtype {}, but {} holds {}", quote(name_), buffer.dtype->name, node_[key].Scalar(),
                data.type_name());
    if (!shapes_agree(buffer.shape, data.shape())) {
      refuse_at(place, "{} has shape {}, but {} has shape {}", quote(name_), buffer.shape, node_[key].Scalar(),
                data.shape());
    }
  }

  void read_buffer(Argument& argument) {
    const std::optional<NpyFile> data = open("file"), expected = open("expect");
    const std::optional<NpyFile>& described = data ? data : expected;
    if (!described && !node_["shape"])
      refuse_at(place_, "{} needs 'value' to be a scalar, or 'shape' or 'file' to be a buffer", quote(name_));
    Buffer& buffer = job_.buffers.emplace_back(Buffer{.name = name_, .dtype = stated_dtype(), .place = place_});
    if (buffer.dtype == nullptr && described) buffer.dtype = described->dtype();
    if (buffer.dtype == nullptr) refuse_at(place_, "the buffer {} needs a dtype", quote(name_));
    buffer.shape = node_["shape"]
                       ? values_.integers(node_["shape"], "the shape of " + quote(name_), 0, int64_t{1} << 42)
                       : described->shape();
    if (std::accumulate(buffer.shape.begin(), buffer.shape.end(), 1.0 * buffer.dtype->bytes,
                        [](double size, int64_t extent) { return size * std::max(1.0, static_cast<double>(extent)); }) >
        kLargestBuffer) {
      refuse_at(place_, "the shape {} of {} is too large", buffer.shape, quote(name_));
    }
    if (data) {
      forbid({"fill", "seed"}, "as well as 'file'");
      check_against(buffer, *data, "file", data->can_hold(*buffer.dtype));
      buffer.initial = Buffer::Initial::loaded;
      buffer.load = [source = *data] { return source.load(); };
    } else {
      read_fill(buffer);
    }
    expected ? read_expectation(buffer, *expected) : forbid({"rtol", "atol"}, "without 'expect'");
    argument.buffer = &buffer;
  }

  void read_fill(Buffer& buffer) const {
    if (node_["fill"] && file_.text(node_["fill"], "fill") == "random") {
      buffer.initial = Buffer::Initial::random;
    } else if (node_["fill"]) {
      buffer.initial = Buffer::Initial::constant;
      buffer.constant_bits = values_.bits(node_["fill"], "fill ('random' or a number)", *buffer.dtype);
    }
    if (buffer.initial != Buffer::Initial::random) forbid({"seed"}, "without 'fill: random'");
    buffer.seed = node_["seed"] ? values_.integer(node_["seed"], "seed", 0, INT64_MAX) : job_.launch.arguments.size();
  }

  void read_expectation(const Buffer& buffer, const NpyFile& expected) {
    const DType& doubles = DType::named("f64");
    const bool is_wider = buffer.dtype->is_float() && expected.dtype() == &doubles;
    check_against(buffer, expected, "expect", is_wider || expected.can_hold(*buffer.dtype));
    Expectation expectation{&buffer, is_wider ? &doubles : buffer.dtype, [expected] { return expected.load(); }};
    if (!node_["rtol"] && !node_["atol"]) expectation.use_default_tolerance();
    for (const auto& [key, tolerance] : {std::pair("rtol", &expectation.rtol), std::pair("atol", &expectation.atol)}) {
      if (!node_[key]) continue;
      *tolerance = values_.real(node_[key], key);
      if (*tolerance < 0 || !std::isfinite(*tolerance))
        refuse_at(file_.place(node_[key]), "{} must be zero or more, and finite", key);
    }
    job_.expectations.push_back(std::move(expectation));
  }

  const YAML::Node& node_;
  const LaunchValues& values_;
  const YamlFile& file_;
  const std::filesystem::path& folder_;
  Job& job_;
  FilePlace place_;
  std::string name_;
};

}  // namespace

void read_arguments(const YAML::Node& list, const LaunchValues& values, const std::filesystem::path& folder, Job& job) {
  if (!list || list.IsNull()) return;
  if (!list.IsSequence()) refuse_at(values.file.place(list), "args must be a list");
  // Pointers to the buffers must stay valid as more are added.
  job.buffers.reserve(list.size());
  for (const YAML::Node& node : list) ArgumentReader(node, values, folder, job).read();
}

}  // namespace wavecast

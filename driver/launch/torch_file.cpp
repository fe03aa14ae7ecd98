#include "driver/launch/torch_file.h"

#include <algorithm>
#include <map>

#include "driver/launch/pickle.h"
#include "sim/memory/dtype_names.h"
#include "support/spelling.h"

namespace wavecast {
namespace {

constexpr int kDeepestPickle = 64;

// What Python would make by calling a function or a class.
struct TorchMaker {
  enum class Makes : uint8_t { plain_value, dict, tensor, wrapped_tensor, typed_tensor, unreadable };
  Makes makes = Makes::plain_value;
  std::string_view obstacle;
};

std::string global_name(const Pickled& value) {
  constexpr size_t kLongest = 200;
  if (value.kind != Pickled::Kind::global) return "";
  const std::string_view module = value.items[0]->text.substr(0, kLongest);
  return fmt::format("{}.{}", module == "__builtin__" ? "builtins" : module, value.items[1]->text.substr(0, kLongest));
}

const TorchMaker& torch_maker(const Pickled& callee) {
  using enum TorchMaker::Makes;
  constexpr TorchMaker kArray{unreadable,
                              "it is a pickled NumPy array; save torch.from_numpy() of it, or use np.savez"};
  static const std::map<std::string_view, TorchMaker> makers = {
      {"_codecs.encode", {}},
      {"argparse.Namespace", {}},
      {"builtins.bytearray", {}},
      {"builtins.bytes", {}},
      {"builtins.complex", {}},
      {"builtins.frozenset", {}},
      {"builtins.set", {}},
      {"collections.Counter", {}},
      {"collections.OrderedDict", {dict}},
      {"collections.defaultdict", {dict}},
      {"numpy._core.multiarray._reconstruct", kArray},
      {"numpy._core.multiarray.scalar", {}},
      {"numpy.core.multiarray._reconstruct", kArray},
      {"numpy.core.multiarray.scalar", {}},
      {"numpy.dtype", {}},
      {"torch.Size", {}},
      {"torch._tensor._rebuild_from_type_v2", {typed_tensor}},
      {"torch._utils._rebuild_device_tensor_from_cpu_tensor", {wrapped_tensor}},
      {"torch._utils._rebuild_meta_tensor_no_storage", {unreadable, "it is a meta tensor, which has no data"}},
      {"torch._utils._rebuild_nested_tensor", {unreadable, "it is a nested tensor; save its .values()"}},
      {"torch._utils._rebuild_parameter", {wrapped_tensor}},
      {"torch._utils._rebuild_parameter_with_state", {wrapped_tensor}},
      {"torch._utils._rebuild_qtensor",
       {unreadable, "it is a quantized tensor; save its .int_repr() or .dequantize()"}},
      {"torch._utils._rebuild_sparse_tensor", {unreadable, "it is a sparse tensor; save its .to_dense()"}},
      {"torch._utils._rebuild_tensor", {tensor}},
      {"torch._utils._rebuild_tensor_v2", {tensor}},
      {"torch._utils._rebuild_tensor_v3", {tensor}},
      {"torch._utils._rebuild_wrapper_subclass", {unreadable, "it is a subclass that wraps other tensors; save those"}},
      {"torch.device", {}},
      {"torch.serialization._get_layout", {}},
      {"torch.torch_version.TorchVersion", {}}};
  const std::string name = global_name(callee);
  const auto found = makers.find(name);
  if (found == makers.end()) {
    refuse("loading it would run the code of {}, and wavecast runs none; save tensors alone, such as a .state_dict()",
           name.empty() ? "an object" : quote(name));
  }
  return found->second;
}

class TensorFinder {
 public:
  std::vector<std::string> names;
  std::vector<const Pickled*> tensors;

  void search(const Pickled& value, const std::string& name, int depth) {
    using enum TorchMaker::Makes;
    if (depth > kDeepestPickle) refuse("it nests deeper than {} levels, the limit, or contains itself", kDeepestPickle);
    const auto makes = value.kind == Pickled::Kind::call ? torch_maker(*value.callee).makes : plain_value;
    const auto enter = [&](const Pickled& item, std::string_view key) {
      // Parts that are shared can make a small pickle stand for any number of names.
      name_bytes_ += kBytesPerName + name.size() + key.size();
      if (name_bytes_ > kMostNameBytes) refuse("the names of what it holds take more than 128 MiB, the limit");
      search(item, depth == 0 ? std::string(key) : fmt::format("{}.{}", name, key), depth + 1);
    };
    if (value.kind == Pickled::Kind::sequence) {
      for (size_t i = 0; i < value.items.size(); ++i) enter(*value.items[i], std::to_string(i));
    } else if (value.kind == Pickled::Kind::dict || makes == dict) {
      for (size_t i = 0; i < value.items.size(); i += 2) enter(*value.items[i + 1], key_name(*value.items[i], i / 2));
    } else if (makes != plain_value) {
      names.push_back(name);
      tensors.push_back(&value);
    }
  }

 private:
  static constexpr uint64_t kBytesPerName = 40, kMostNameBytes = 128 << 20;

  static std::string key_name(const Pickled& key, size_t position) {
    if (key.kind == Pickled::Kind::text) return std::string(key.text);
    return key.kind == Pickled::Kind::integer ? std::to_string(key.number) : fmt::format("item{}", position);
  }

  uint64_t name_bytes_ = 0;
};

const Pickled& pickled_item(const Pickled& sequence, size_t index, Pickled::Kind kind) {
  if (sequence.kind != Pickled::Kind::sequence || index >= sequence.items.size() || sequence.items[index]->kind != kind)
    refuse("its pickle does not describe it as torch.save does");
  return *sequence.items[index];
}

int64_t pickled_size(const Pickled& sequence, size_t index) {
  const int64_t size = pickled_item(sequence, index, Pickled::Kind::integer).number;
  if (size < 0) refuse("its pickle has {} where a size belongs", size);
  return size;
}

std::vector<int64_t> pickled_sizes(const Pickled& sequence) {
  std::vector<int64_t> sizes(sequence.items.size());
  for (size_t i = 0; i < sizes.size(); ++i) sizes[i] = pickled_size(sequence, i);
  return sizes;
}

// From a dtype, or from the class of a typed storage.
StoredElement torch_element(const Pickled& global) {
  static const std::map<std::string_view, std::string_view> others = {
      {"BFloat16Storage", "bf16"}, {"BoolStorage", "bool"}, {"ByteStorage", "u8"},  {"CharStorage", "i8"},
      {"DoubleStorage", "f64"},    {"FloatStorage", "f32"}, {"HalfStorage", "f16"}, {"IntStorage", "i32"},
      {"LongStorage", "i64"},      {"ShortStorage", "i16"}, {"bool", "bool"},       {"float4_e2m1fn_x2", "fp4"}};
  const std::string_view name = global.items[1]->text;
  if (const auto found = others.find(name); found != others.end()) return StoredElement::named(found->second);
  if (lower_case(name).starts_with("complex"))
    refuse("its elements are complex numbers; save torch.view_as_real() of it");
  if (std::ranges::count(DType::all(), own_dtype_name(name), &DType::name) == 0)
    refuse("its dtype {} is none of wavecast's; save a .view() of it as one that is", quote(name));
  return StoredElement::named(name);
}

// `arguments` are those of _rebuild_tensor: a storage, an offset, a shape and strides. Its v2 adds requires_grad and
// hooks, and its v3 a dtype. Flags may come last.
ArchivedArray view_of_storage(const ZipArchive& zip, const std::string& folder, const Pickled& arguments,
                              bool has_dtype) {
  using enum Pickled::Kind;
  const Pickled& storage = *pickled_item(arguments, 0, external).arguments;
  const std::string order = folder + "byteorder";
  const StoredArray array{
      .element = torch_element(has_dtype ? pickled_item(arguments, 6, global) : pickled_item(storage, 1, global)),
      .big_endian = zip.has(order) && zip.first_bytes(order, 4) == "big",
      .shape = pickled_sizes(pickled_item(arguments, 2, sequence)),
      .strides = pickled_sizes(pickled_item(arguments, 3, sequence))};
  if (array.strides.size() != array.shape.size())
    refuse("it has {} extents and {} strides", array.shape.size(), array.strides.size());
  const Pickled& flags = *arguments.items.back();
  if (flags.kind == dict && std::ranges::count(flags.items, "neg", &Pickled::text) != 0)
    refuse("it is a negated view; save its .resolve_neg()");

  const std::string member = fmt::format("{}data/{}", folder, pickled_item(storage, 2, text).text);
  const uint64_t size = zip.size_of(member), spanned = array.bytes_spanned(), width = array.element.bytes;
  const uint64_t first = spanned == 0 ? 0 : pickled_size(arguments, 1);
  if (first > size / width || spanned > size - first * width)
    refuse("its storage is truncated: it needs {} bytes from element {} on, and there are {} in all", spanned, first,
           size);
  return {array, zip.part(member, first * width, spanned)};
}

ArchivedArray rebuild_tensor(const ZipArchive& zip, const std::string& folder, const Pickled& call) {
  using enum TorchMaker::Makes;
  const Pickled *callee = call.callee, *arguments = call.arguments;
  for (int depth = 0; depth < kDeepestPickle; ++depth) {
    const TorchMaker& maker = torch_maker(*callee);
    if (maker.makes == unreadable) refuse("{}", maker.obstacle);
    if (maker.makes == tensor) return view_of_storage(zip, folder, *arguments, global_name(*callee).ends_with("_v3"));
    if (maker.makes == typed_tensor) {
      callee = &pickled_item(*arguments, 0, Pickled::Kind::global);
      arguments = &pickled_item(*arguments, 2, Pickled::Kind::sequence);
    } else if (maker.makes == wrapped_tensor) {
      const Pickled& inner = pickled_item(*arguments, 0, Pickled::Kind::call);
      callee = inner.callee;
      arguments = inner.arguments;
    }
  }
  refuse("its pickle does not describe it as torch.save does");
}

// The members lie in one folder, named as the file once was. Empty if there is no pickle.
std::string torch_folder(const ZipArchive& zip) {
  for (const std::string& name : zip.names()) {
    const size_t slash = name.find('/');
    if (slash != std::string::npos && name.substr(slash) == "/data.pkl") return name.substr(0, slash + 1);
  }
  return "";
}

}  // namespace

bool is_torch_file(const ZipArchive& zip) { return !torch_folder(zip).empty(); }

ArchivedArray find_in_torch_file(const ZipArchive& zip, const ArrayChooser& choose) {
  constexpr uint64_t kLargestPickle = 64 << 20;
  const std::string folder = torch_folder(zip), member = folder + "data.pkl";
  if (zip.size_of(member) > kLargestPickle) refuse("its pickle is larger than 64 MiB, the limit");
  const std::string bytes = zip.first_bytes(member, kLargestPickle);
  const Pickle pickle = read_pickle(bytes);
  // Code anywhere in the file could change any tensor.
  for (const Pickled& value : pickle.values) {
    if (value.kind == Pickled::Kind::call) torch_maker(*value.callee);
  }
  TensorFinder finder;
  finder.search(*pickle.root, "", 0);
  return rebuild_tensor(zip, folder, *finder.tensors[choose(finder.names)]);
}

}  // namespace wavecast

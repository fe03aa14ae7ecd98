// Python makes its folders as the rest of wavecast does.
#include "support/host/files.h"

#include <nanobind/stl/function.h>

#include "loader/compile/cache.h"
#include "support/content_hash.h"
#include "tools/python/bindings/bindings.h"

namespace wavecast::python {
namespace {

nb::bytes cached(std::string_view key, const nb::callable& make) {
  const std::filesystem::path entry = std::filesystem::path(kResultsFolder) / content_hash(key);
  if (const auto kept = read_sealed(cache_folder() / entry)) {
    mark_used(cache_folder() / entry);
    return nb::bytes(kept->data(), kept->size());
  }
  auto made = nb::cast<nb::bytes>(make());
  write_to_cache([&](const auto& cache) { write_cache_file(cache / entry, sealed({made.c_str(), made.size()})); });
  return made;
}

}  // namespace

void bind_files(nb::module_& module) {
  // After an uncaught KeyboardInterrupt, Python ends by the signal and not by exit().
  Py_AtExit(Leftover::clear_all);
  module.def("cached", cached);
  module.def("make_folder", make_folder);
  module.def("write_folder", write_folder_atomically);
  struct Scope {
    std::optional<TemporaryFolder> folder;
  };
  nb::class_<Scope>(module, "TemporaryFolder")
      .def(nb::init())
      .def("__enter__", [](Scope& scope) { return std::filesystem::path(scope.folder.emplace().path("")); })
      .def("__exit__", [](Scope& scope, const nb::args& /*exception*/) { scope.folder.reset(); });
}

}  // namespace wavecast::python

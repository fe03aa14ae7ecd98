#include "tools/cli/command.h"
#include "tools/driver.h"
#include "tools/report/json.h"
#include "tools/report/text.h"

namespace wavecast::cli {
namespace {

Outcome inspect(const Arguments& arguments) {
  std::optional<Arch> arch;
  if (arguments.has("arch")) arch = load_arch(arguments.text("arch"), arguments.list("set"));
  const Kernel kernel =
      load_kernel(arguments.operand(), {arguments.text("entry"), arch ? std::optional(arch->target) : std::nullopt});
  if (!arch) arch = load_arch(std::string(target_name(kernel.target())), arguments.list("set"));
  const auto threads = static_cast<int>(arguments.integer("threads", 0, 1, INT32_MAX));
  const Inspection inspection = inspect_kernel(kernel, *arch, threads, arguments.integer("lds", 0, 0, INT32_MAX));
  return {to_text(inspection, arguments.has("listing")), to_json(inspection, arguments.has("listing"))};
}

const Registration kInspect({"inspect", "KERNEL", "Show a kernel's registers, spills, occupancy and instruction mix",
                             "Reads assembly text or a code object; needs no launch.\n\n"
                             "Example: wavecast inspect kernel.amdgcn --lds 32768 --listing",
                             [](Options& options) {
                               options.machine()
                                   .value("entry", "NAME", "which kernel, when the file has several")
                                   .value("threads", "N",
                                          "threads per workgroup (default: the most it was compiled for)")
                                   .value("lds", "BYTES", "dynamic LDS, which the file does not record")
                                   .flag("listing", "print each instruction with its live registers");
                             },
                             inspect});

}  // namespace
}  // namespace wavecast::cli

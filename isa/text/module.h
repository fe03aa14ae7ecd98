// What the readers of assembly text and of code objects both produce.
#pragma once

#include "isa/kernel.h"
#include "isa/text/expression.h"

namespace wavecast {

struct Module {
  struct KernelEntry {
    std::string name;
    uint64_t address = 0;
    KernelDescriptor descriptor;
    FilePlace place;
  };

  std::shared_ptr<Program> program = std::make_shared<Program>();
  std::vector<KernelEntry> kernels;
  std::vector<uint64_t> function_addresses;
  std::map<std::string, KernelMetadata> metadata;  // by the name of the kernel's code
  // Instructions that did not decode. They matter unless they lie in a kernel that was not asked for.
  std::vector<std::pair<uint64_t, InputError>> refusals;

  // Decodes one instruction onto the end of the program. Returns it, or a stand-in if it was refused.
  Instruction& append(std::string_view text, uint64_t address, int line, const ExpressionRules& rules);
  // `stated` is a name such as "amdgcn-amd-amdhsa--gfx942:xnack-", or empty.
  void settle_target(std::string_view stated, std::optional<Target> wanted, const FilePlace& place) const;
  void read_metadata(std::string_view yaml, int first_line);
};

// Which of a file's symbols an `entry` means. It may be a C++ name that is not mangled, or empty for the only one.
size_t choose_kernel_name(const std::vector<std::string>& names, const std::string& wanted);

Module read_assembly(std::string_view text, const std::string& file, std::optional<Target> target);
Module read_code_object(std::string_view bytes, const std::string& file, std::optional<Target> target);

// What a GPU's runtime takes: the file's own code object, or else its text assembled and linked.
std::string loadable_code_object(const std::string& file, Target target);

// Macros, conditionals, includes and raw instruction words need LLVM's assembler.
bool needs_assembler(std::string_view text);
Module read_through_assembler(std::string_view text, const std::string& file, std::optional<Target> target);

}  // namespace wavecast

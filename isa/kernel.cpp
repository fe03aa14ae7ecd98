#include "isa/kernel.h"

#include <boost/core/demangle.hpp>

#include "isa/text/elf.h"
#include "isa/text/module.h"

namespace wavecast {
namespace {

// On gfx9, hardware that preloads arguments enters this far in, past the code that would load them.
constexpr uint64_t kPreloadPrologueBytes = 256;

// "scale" for _Z5scalePff, and "scale<4>" for a template.
std::string plain_name(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return symbol;
  std::string name = boost::core::demangle(symbol.c_str());
  if (name.starts_with("void ")) name.erase(0, 5);
  return name.substr(0, name.find('('));
}

const Module::KernelEntry& choose_entry(const Module& module, const std::string& wanted) {
  const FilePlace place{module.program->file};
  if (module.kernels.empty()) {
    const int last_line = module.program->instructions.empty() ? 0 : module.program->instructions.back().line;
    refuse_at({place.file, last_line}, "the file ends with no kernel descriptor (.amdhsa_kernel); it may be truncated");
  }
  std::vector<std::string> names;
  names.reserve(module.kernels.size());
  for (const auto& entry : module.kernels) names.push_back(entry.name);
  return module.kernels[located_at(place, [&] { return choose_kernel_name(names, wanted); })];
}

uint64_t end_of_function(const Module& module, uint64_t address) {
  uint64_t end = UINT64_MAX;
  const auto consider = [&](uint64_t other) { end = other > address ? std::min(end, other) : end; };
  for (const auto& entry : module.kernels) consider(entry.address);
  for (const uint64_t function : module.function_addresses) consider(function);
  return end;
}

void throw_relevant_refusal(const Module& module, const Module::KernelEntry* chosen) {
  for (const auto& [address, error] : module.refusals) {
    const auto holds_it = [&, at = address](const Module::KernelEntry& other) {
      return &other != chosen && at >= other.address && at < end_of_function(module, other.address);
    };
    if (std::ranges::none_of(module.kernels, holds_it)) throw InputError(error);
  }
}

void count_named_registers(Kernel& kernel) {
  const bool has_agprs = kernel.target() != Target::gfx1250;
  const auto code = kernel.calls_functions() ? std::span(kernel.program->instructions) : kernel.code();
  for (const Instruction& instruction : code) {
    for (const Operand& operand : instruction.operands) {
      const int end = operand.index + operand.count;
      if (operand.is_vector() && has_agprs && operand.index >= kFirstAgpr) {
        kernel.agprs_named = std::max(kernel.agprs_named, end - kFirstAgpr);
      } else if (operand.is_vector()) {
        kernel.vgprs_named = std::max(kernel.vgprs_named, end);
      } else if (operand.is_scalar() && operand.index < (has_agprs ? sreg::kFlatScratch : sreg::kVcc)) {
        kernel.sgprs_named = std::max(kernel.sgprs_named, end);
      }
    }
  }
}

// On a GPU, a register beyond the allocation silently reads as another and drops what is written to it.
void check_allocation(const Kernel& kernel) {
  const KernelDescriptor& descriptor = kernel.descriptor;
  const int granule = kernel.target() == Target::gfx1250 ? 16 : 8;
  const int allocated = (std::max(descriptor.vector_registers, 1) + granule - 1) / granule * granule;
  for (const Instruction& instruction : kernel.code()) {
    for (const Operand& operand : instruction.operands) {
      const bool is_agpr = kernel.target() != Target::gfx1250 && operand.index >= kFirstAgpr;
      const int end = operand.index + operand.count + (is_agpr ? descriptor.accum_offset - kFirstAgpr : 0);
      if (!operand.is_vector() || end <= allocated) continue;
      refuse_at(kernel.program->place(instruction),
                "{} needs {} vector registers, but the descriptor's next_free_vgpr allots {}", quote(instruction.text),
                end, allocated);
    }
  }
}

Kernel kernel_of(Module module, const KernelChoice& choice) {
  if (module.kernels.empty()) throw_relevant_refusal(module, nullptr);
  const Module::KernelEntry& entry = choose_entry(module, choice.entry);
  throw_relevant_refusal(module, &entry);
  Program& program = *module.program;
  program.link();
  const bool skips_prologue = program.target != Target::gfx1250 && entry.descriptor.preload_dwords > 0;
  const auto first = program.index_at(entry.address);
  const auto start = program.index_at(entry.address + (skips_prologue ? kPreloadPrologueBytes : 0));
  if (!first) refuse_at(entry.place, "no instruction starts where the kernel {} does", quote(entry.name));
  if (!start)
    refuse_at(entry.place,
              "with preloaded arguments the code must go on 256 bytes after its label, where the GPU enters");

  Kernel kernel{entry.name, module.program, *first, *first, *start, entry.place, entry.descriptor};
  const uint64_t end = end_of_function(module, entry.address);
  while (kernel.end < program.instructions.size() && program.instructions[kernel.end].address < end) ++kernel.end;
  if (const auto metadata = module.metadata.find(entry.name); metadata != module.metadata.end())
    kernel.metadata = metadata->second;
  count_named_registers(kernel);
  check_allocation(kernel);
  return kernel;
}

}  // namespace

size_t choose_kernel_name(const std::vector<std::string>& names, const std::string& wanted) {
  if (wanted.empty() && names.size() == 1) return 0;
  std::vector<size_t> matches;
  std::vector<std::string> plain_names;
  for (size_t i = 0; i < names.size(); ++i) {
    if (names[i] == wanted) return i;
    if (plain_names.emplace_back(plain_name(names[i])) == wanted) matches.push_back(i);
  }
  if (matches.size() == 1) return matches.front();
  refuse("{}; set 'entry' to one of {}",
         wanted.empty() || !matches.empty() ? "the file has several kernels"
                                            : "no kernel is named " + quote(wanted) + did_you_mean(wanted, plain_names),
         join(names, ", "));
}

bool Kernel::calls_functions() const {
  return std::ranges::any_of(code(), [&](const Instruction& instruction) {
    const bool leaves = instruction.target_address != 0 && (instruction.target < first || instruction.target >= end);
    return leaves || instruction.flow == Flow::call || instruction.flow == Flow::indirect;
  });
}

Kernel parse_kernel(std::string_view assembly, const std::string& file, const KernelChoice& choice) {
  return kernel_of((needs_assembler(assembly) ? read_through_assembler : read_assembly)(assembly, file, choice.target),
                   choice);
}

Kernel load_kernel(const std::filesystem::path& path, const KernelChoice& choice) {
  const std::string bytes = read_file(path);
  if (!is_code_object(bytes)) return parse_kernel(bytes, path.string(), choice);
  return kernel_of(read_code_object(bytes, path.string(), choice.target), choice);
}

}  // namespace wavecast

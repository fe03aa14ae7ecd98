// Code objects reach the one parser as llvm-objdump's text.
#include <boost/algorithm/string/replace.hpp>
#include <charconv>
#include <future>

#include "isa/text/descriptor.h"
#include "isa/text/elf.h"
#include "isa/text/llvm_tools.h"
#include "isa/text/module.h"

namespace wavecast {
namespace {

std::string link(const TemporaryFolder& folder, const std::string& object) {
  run_llvm_tool("ld.lld", {"-shared", "-o", folder.path("linked.hsaco"), object});
  return read_file(folder.path("linked.hsaco"));
}

template <class Number>
bool read_hex(std::string_view digits, Number& number) {
  return std::from_chars(digits.data(), digits.data() + digits.size(), number, 16).ec == std::errc();
}

// A line is "; path:line", or "<tab>instruction // ADDRESS: WORDS".
void read_disassembly(std::string_view text, Module& module) {
  // The only symbols are branch targets. Their names may repeat, so the offset in the instruction word is used.
  uint64_t address = 0;
  uint32_t first_word = 0;
  const ExpressionRules rules{[&](std::string_view, std::string_view) {
    return Value{static_cast<int64_t>(kImageBase + address) + 4 + 4 * static_cast<int16_t>(first_word), true};
  }};
  int source_file = -1, source_line = 0;
  for (const std::string_view line : split(text, "\n")) {
    if (line.starts_with("; ")) {
      const size_t colon = line.rfind(':');
      int number = 0;
      if (colon != std::string_view::npos) std::from_chars(line.data() + colon + 1, line.data() + line.size(), number);
      if (number == 0) continue;
      source_file = module.program->source_file_index(
          std::filesystem::path(line.substr(2, colon - 2)).lexically_normal().string());
      source_line = number;
      continue;
    }
    const size_t comment = line.find("// ");
    if (comment == std::string_view::npos || comment == 0) continue;
    const auto words = split(line.substr(comment + 3), " :");
    if (words.size() < 2 || !read_hex(words[0], address) || !read_hex(words[1], first_word)) continue;
    std::string code(line.substr(0, comment));
    for (size_t start = code.find("/*"); start != std::string::npos; start = code.find("/*")) {
      code.erase(start,
                 code.find("*/", start) == std::string::npos ? std::string::npos : code.find("*/", start) + 2 - start);
    }
    Instruction& instruction = module.append(code, kImageBase + address, 0, rules);
    instruction.size =
        4 * std::ranges::count_if(words, [](std::string_view word) {
          return word.size() == 8 && word.find_first_not_of("0123456789ABCDEF") == std::string_view::npos;
        });
    instruction.source_file = source_file;
    instruction.source_line = source_line;
  }
  std::ranges::stable_sort(module.program->instructions, {}, &Instruction::address);
}

void read_symbols(const ElfFile& elf, Module& module) {
  for (const ElfFile::Symbol& symbol : elf.symbols) {
    if (symbol.is_function) module.function_addresses.push_back(kImageBase + symbol.address);
    if (!symbol.name.ends_with(".kd")) continue;
    const std::string name = symbol.name.substr(0, symbol.name.size() - 3);
    if (std::ranges::count(module.kernels, name, &Module::KernelEntry::name) != 0) continue;
    DescriptorWords words;
    if (symbol.address > elf.image.size() || elf.image.size() - symbol.address < sizeof words)
      refuse("the descriptor of {} lies outside the file", quote(name));
    std::memcpy(words.data(), &elf.image[symbol.address], sizeof words);
    module.kernels.push_back({name,
                              kImageBase + symbol.address + code_offset(words),
                              descriptor_from_words(words, module.program->target),
                              {module.program->file}});
  }
}

Module read_elf(std::string_view bytes, const std::string& file, std::optional<Target> target) {
  const TemporaryFolder folder;
  const ElfFile elf = ElfFile::read(bytes, kImageBase);
  Module module;
  module.program->file = file;
  module.settle_target(elf.processor, target, {file});
  const std::string path = folder.write("kernel.hsaco", bytes);
  if (!elf.is_linked) return read_elf(link(folder, path), file, target);

  auto notes = std::async(std::launch::async, [&] { return run_llvm_tool("llvm-readelf", {"--notes", path}); });
  read_disassembly(run_llvm_tool("llvm-objdump", {"--disassemble", "--line-numbers", path}), module);
  read_symbols(elf, module);
  module.program->data = elf.image;
  module.program->data_address = kImageBase;
  const std::string note_text = notes.get();
  if (const size_t start = note_text.find("---\n"); start != std::string::npos) {
    module.read_metadata(std::string_view(note_text).substr(start, note_text.find("\n...", start) - start), 0);
  }
  return module;
}

// Returns the path of the object file.
std::string assemble(const TemporaryFolder& folder, std::string_view text, const std::string& file,
                     std::optional<Target> target) {
  Module probe;
  const size_t directive = text.find(".amdgcn_target");
  const std::string_view stated =
      directive == std::string_view::npos ? "" : text.substr(directive, text.find('\n', directive) - directive);
  probe.settle_target(stated, target, {file});
  const std::string source = folder.write("source.s", text);
  std::vector<std::string> arguments = {"-triple=amdgcn-amd-amdhsa",
                                        fmt::format("-mcpu={}", target_name(probe.program->target)),
                                        "-filetype=obj",
                                        "-I",
                                        std::filesystem::absolute(file).parent_path().string(),
                                        "-o",
                                        folder.path("source.o"),
                                        source};
  // Without .loc lines of its own, the text itself becomes the source that reports name.
  if (text.find(".loc") == std::string_view::npos) arguments.emplace_back("-g");
  for (const std::string_view feature : {"xnack+", "xnack-", "sramecc+", "sramecc-"}) {
    if (stated.find(feature) != std::string_view::npos)
      arguments.push_back(fmt::format("-mattr={}{}", feature.back(), feature.substr(0, feature.size() - 1)));
  }
  try {
    run_llvm_tool("llvm-mc", arguments);
  } catch (const InputError& error) {
    refuse_at({file}, "{}", boost::replace_all_copy(error.cause(), source, file));
  }
  return folder.path("source.o");
}

}  // namespace

Module read_code_object(std::string_view bytes, const std::string& file, std::optional<Target> target) {
  return located_at({file}, [&] { return read_elf(unbundle(bytes, target), file, target); });
}

std::string loadable_code_object(const std::string& file, Target target) {
  const std::string bytes = read_file(file);
  const TemporaryFolder folder;
  if (!is_code_object(bytes)) return link(folder, assemble(folder, bytes, file, target));
  const std::string_view object = unbundle(bytes, target);
  return ElfFile::read(object, kImageBase).is_linked ? std::string(object)
                                                     : link(folder, folder.write("kernel.o", object));
}

Module read_through_assembler(std::string_view text, const std::string& file, std::optional<Target> target) {
  const TemporaryFolder folder;
  Module module = read_code_object(read_file(assemble(folder, text, file, target)), file, target);
  for (std::string& name : module.program->source_files) {
    if (name.ends_with(folder.path("source.s"))) name = file;
  }
  return module;
}

}  // namespace wavecast

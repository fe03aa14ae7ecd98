// Reads assembly text in two passes: the first places every label, the second decodes what refers to them.
#include <charconv>
#include <set>
#include <utility>

#include "isa/text/descriptor.h"
#include "isa/text/lines.h"
#include "isa/text/module.h"

namespace wavecast {
namespace {

constexpr uint64_t kDataBase = kImageBase + (uint64_t{1} << 30);
constexpr int64_t kLargestFill = int64_t{1} << 28;

int data_width(std::string_view directive) {
  static const std::map<std::string_view, int> widths = {{".byte", 1},  {".short", 2}, {".2byte", 2}, {".long", 4},
                                                         {".4byte", 4}, {".int", 4},   {".quad", 8},  {".8byte", 8}};
  const auto found = widths.find(directive);
  return found == widths.end() ? 0 : found->second;
}

bool changes_nothing(std::string_view directive) {
  static const std::set<std::string_view> ignored = {".globl",
                                                     ".global",
                                                     ".protected",
                                                     ".hidden",
                                                     ".weak",
                                                     ".local",
                                                     ".internal",
                                                     ".size",
                                                     ".ident",
                                                     ".addrsig",
                                                     ".addrsig_sym",
                                                     ".amdgcn_target",
                                                     ".amdhsa_code_object_version",
                                                     ".end_amdgpu_metadata",
                                                     ".no_dead_strip"};
  return ignored.contains(directive) || directive.starts_with(".cfi_");
}

enum class Section : uint8_t { code, data, other };

std::optional<Section> section_switch(std::string_view directive, std::string_view arguments) {
  if (directive != ".section" && directive != ".text" && directive != ".rodata" && directive != ".data" &&
      directive != ".bss") {
    return std::nullopt;
  }
  std::string_view name = directive == ".section" ? arguments : directive;
  if (name.starts_with('"')) name.remove_prefix(1);
  if (name.starts_with(".text")) return Section::code;
  return name.starts_with(".rodata") || name.starts_with(".data") || name.starts_with(".bss") ? Section::data
                                                                                              : Section::other;
}

// A .loc comment lists the calls that were inlined, innermost first: "lib.py:3:9 @[ mine.py:20:5 ]".
// The useful line is the innermost one in the kernel's own file.
std::optional<FilePlace> line_in_own_file(std::string_view comment) {
  std::vector<FilePlace> frames;
  for (const auto frame : split(comment, "@[]")) {
    const auto parts = split(frame, ":");
    if (parts.size() < 2) continue;
    frames.push_back({std::string(parts[0])});
    std::from_chars(parts[1].data(), parts[1].data() + parts[1].size(), frames.back().line);
  }
  if (frames.size() < 2) return std::nullopt;
  const auto own = std::ranges::find_if(
      frames, [&](const FilePlace& frame) { return frame.file == frames.back().file && frame.line > 0; });
  return own == frames.end() ? std::nullopt : std::optional(*own);
}

class AssemblyReader {
 public:
  AssemblyReader(std::string_view text, const std::string& file, std::optional<Target> target)
      : source_(split_assembly(text, file)), file_(file) {
    module_.program->file = file;
    const auto stated =
        std::ranges::find_if(source_.lines, [](const auto& line) { return line.code.starts_with(".amdgcn_target"); });
    const bool is_stated = stated != source_.lines.end();
    if (source_.lines.empty()) refuse_at({file}, "the file is empty");
    module_.settle_target(is_stated ? std::string_view(stated->code) : "", target,
                          {file, is_stated ? stated->number : 0});
    rules_.symbol = [this](std::string_view name, std::string_view variant) { return symbol(name, variant); };
  }

  Module read() && {
    run_pass();
    first_pass_ = std::exchange(module_.program->instructions, {});
    is_final_ = true;
    run_pass();
    for (auto& kernel : module_.kernels) {
      const auto label = symbols_.find(kernel.name);
      if (label == symbols_.end()) refuse_at(kernel.place, "no code has the label {}", quote(kernel.name));
      kernel.address = label->second.number;
    }
    for (const auto& name : function_names_) {
      if (symbols_.contains(name)) module_.function_addresses.push_back(symbols_.at(name).number);
    }
    for (const auto& name : got_) emit(symbol(name, "").number, 8);
    module_.program->data_address = kDataBase;
    if (!trim(source_.metadata).empty()) module_.read_metadata(source_.metadata, source_.metadata_line);
    return std::move(module_);
  }

 private:
  void run_pass() {
    module_.kernels.clear();
    module_.refusals.clear();
    got_address_ = kDataBase + data().size();
    data().clear();
    section_ = Section::code;
    code_address_ = kImageBase;
    source_line_ = {};
    labels_seen_.clear();
    for (const AssemblyLine& line : source_.lines) {
      try {
        read_line(line);
      } catch (const InputError& error) {
        throw InputError({file_, line.number}, error.cause());
      }
    }
    if (descriptor_) refuse_at(module_.kernels.back().place, "the kernel descriptor never ends: the file is truncated");
    data().resize((data().size() + 7) / 8 * 8);
  }

  [[nodiscard]] std::vector<uint8_t>& data() const { return module_.program->data; }
  [[nodiscard]] uint64_t here() const { return section_ == Section::code ? code_address_ : kDataBase + data().size(); }

  Value symbol(std::string_view name, std::string_view variant) {
    if (variant.starts_with("@gotpcrel")) {
      const auto slot = std::ranges::find(got_, name) - got_.begin();
      if (slot == std::ssize(got_)) got_.emplace_back(name);
      looks_ahead_ = true;
      if (is_final_) symbol(name, "");
      return {static_cast<int64_t>(got_address_) + 8 * slot, true};
    }
    if (name == ".") return {static_cast<int64_t>(here()), true};
    if (name == ".amdgcn.next_free_vgpr" || name == ".amdgcn.next_free_sgpr")
      return {registers_named(name.ends_with("vgpr"))};
    const auto found = symbols_.find(name);
    if (found == symbols_.end() && is_final_) refuse("unknown symbol {}", quote(name));
    const Value value = found == symbols_.end() ? Value{0, true} : found->second;
    looks_ahead_ |= value.is_address;
    return value;
  }

  [[nodiscard]] int64_t registers_named(bool vector) const {
    int count = 0;
    for (const Instruction& instruction : module_.program->instructions) {
      for (const Operand& operand : instruction.operands) {
        const bool counts = vector ? operand.is_vector() && operand.index < kFirstAgpr
                                   : operand.is_scalar() && operand.index < sreg::kFlatScratch;
        if (counts) count = std::max(count, operand.index + operand.count);
      }
    }
    return count;
  }

  void read_line(const AssemblyLine& line) {
    Cursor cursor(line.code);
    while (true) {
      Cursor ahead = cursor;
      const std::string_view word = ahead.take_word();
      if (word.empty() || ahead.rest().starts_with("::") || !ahead.take(":")) break;
      if (!labels_seen_.emplace(word).second) refuse("the label {} is defined twice", quote(word));
      symbols_[std::string(word)] = {static_cast<int64_t>(here()), true};
      cursor = ahead;
    }
    if (cursor.done()) return;
    const std::string_view statement = cursor.rest();
    const std::string_view word = cursor.take_word();
    if (!word.empty() && cursor.take("=")) {
      symbols_[std::string(word)] = evaluate(cursor.rest(), rules_);
    } else if (word.starts_with('.')) {
      read_directive(word, cursor.rest(), line);
    } else if (section_ == Section::code) {
      read_instruction(statement, line.number);
    } else {
      refuse("{} stands outside a .text section", quote(statement));
    }
  }

  Instruction& append(std::string_view text, int line) {
    auto& instructions = module_.program->instructions;
    const size_t index = instructions.size();
    if (is_final_ && index < settled_.size() && settled_[index] && first_pass_[index].address == code_address_) {
      return instructions.emplace_back(std::move(first_pass_[index]));
    }
    looks_ahead_ = false;
    const size_t refusals = module_.refusals.size();
    Instruction& instruction = module_.append(text, code_address_, line, rules_);
    if (!is_final_) settled_.push_back(!looks_ahead_ && refusals == module_.refusals.size());
    // The first pass placed the labels, so its sizes stand.
    if (is_final_ && index < first_pass_.size()) instruction.size = first_pass_[index].size;
    return instruction;
  }

  void read_instruction(std::string_view text, int line) {
    Instruction& instruction = append(text, line);
    if (source_line_.line > 0) {
      instruction.source_file = module_.program->source_file_index(source_line_.file);
      instruction.source_line = source_line_.line;
    }
    code_address_ += instruction.size;
  }

  void read_directive(std::string_view name, std::string_view arguments, const AssemblyLine& line) {
    if (const auto section = section_switch(name, arguments)) {
      section_ = *section;
    } else if (name == ".set" || name == ".equ") {
      Cursor cursor(arguments);
      const std::string symbol_name(cursor.take_word());
      cursor.expect(",");
      // Resource counts may name functions that are defined elsewhere; only a use of the result is an error.
      try {
        symbols_[symbol_name] = evaluate(cursor.rest(), rules_);
      } catch (const InputError&) {
        if (symbol_name.find('.') == std::string::npos) throw;
      }
    } else if (name == ".type") {
      if (arguments.ends_with("function")) function_names_.emplace(Cursor(arguments).peek_word());
    } else if (name == ".file" || name == ".loc") {
      read_source_position(name, arguments, line.comment);
    } else if (name == ".amdhsa_kernel" || descriptor_) {
      read_descriptor_line(name, arguments, line.number);
    } else if (section_ != Section::other && !changes_nothing(name)) {
      read_data_directive(name, arguments, line.number);
    }
  }

  void read_source_position(std::string_view name, std::string_view arguments, std::string_view comment) {
    if (arguments.starts_with('"')) return;
    Cursor cursor(arguments);
    const int64_t number = parse_expression(cursor, rules_).number;
    if (name == ".file") {
      std::string_view rest = cursor.rest();
      std::filesystem::path path = take_string_literal(rest);
      if (trim(rest).starts_with('"')) path /= take_string_literal(rest);
      source_names_[number] = path.lexically_normal().string();
      return;
    }
    const auto line = static_cast<int>(parse_expression(cursor, rules_).number);
    // Line 0 marks code that the compiler merged or made up; the line before it is the best guess.
    if (line > 0) source_line_ = {source_names_[number], line};
    if (const auto own = line_in_own_file(comment)) {
      const std::string tail = std::filesystem::path(own->file).lexically_normal().string();
      const auto known = std::ranges::find_if(
          source_names_, [&](const auto& entry) { return ("/" + entry.second).ends_with("/" + tail); });
      source_line_ = {known == source_names_.end() ? tail : known->second, own->line};
    }
  }

  void read_descriptor_line(std::string_view name, std::string_view arguments, int line) {
    constexpr std::string_view kPrefix = ".amdhsa_";
    if (!descriptor_) {
      descriptor_.emplace();
      module_.kernels.push_back({std::string(arguments), 0, {}, {file_, line}});
    } else if (name == ".end_amdhsa_kernel") {
      if (is_final_) module_.kernels.back().descriptor = descriptor_from_fields(*descriptor_, module_.program->target);
      descriptor_.reset();
    } else if (!name.starts_with(kPrefix)) {
      refuse("{} does not belong in a kernel descriptor", quote(name));
    } else if (is_final_ && name != ".amdhsa_inst_pref_size") {
      const int64_t value = evaluate(arguments, rules_).number;
      check_descriptor_field(name.substr(kPrefix.size()), value);
      (*descriptor_)[std::string(name.substr(kPrefix.size()))] = value;
    }
  }

  [[nodiscard]] int64_t count_from(std::string_view text, int64_t most) const {
    const int64_t count = evaluate(text, rules_).number;
    if (count < 0 || count > most) refuse("{} is not a size from 0 to {}", quote(text), most);
    return count;
  }

  void emit(uint64_t value, int64_t bytes) const {
    for (int64_t i = 0; i < bytes; ++i) data().push_back(i < 8 ? static_cast<uint8_t>(value >> 8 * i) : 0);
  }

  // Code is padded with s_nop, which a wave does run when it falls into an aligned loop.
  void pad(int64_t bytes, bool with_nops, int line) {
    if (section_ == Section::data) return emit(0, bytes);
    for (int64_t done = 0; done < bytes && with_nops; done += 4, code_address_ += 4)
      append("s_nop 0", line).is_padding = true;
    if (!with_nops) code_address_ += bytes;
  }

  void read_data_directive(std::string_view name, std::string_view arguments, int line) {
    const auto items = split(arguments, ",");
    const auto item = [&](size_t index, std::string_view fallback) {
      return index < items.size() ? items[index] : fallback;
    };
    if (name.starts_with(".p2align") || name == ".align" || name == ".balign") {
      const int64_t alignment = name.starts_with(".p2") ? int64_t{1} << count_from(item(0, ""), 16)
                                                        : std::max<int64_t>(1, count_from(item(0, ""), 1 << 16));
      pad(static_cast<int64_t>((alignment - here() % alignment) % alignment), items.size() == 1, line);
    } else if (name == ".fill" || name == ".zero" || name == ".space" || name == ".skip") {
      const int64_t count = count_from(item(0, ""), kLargestFill),
                    width = name == ".fill" ? count_from(item(1, "1"), 8) : 1;
      if (section_ == Section::code) return pad(count * width, false, line);
      const int64_t value = evaluate(item(name == ".fill" ? 2 : 1, "0"), rules_).number;
      for (int64_t i = 0; i < count; ++i) emit(value, width);
    } else if (const int width = data_width(name); width != 0 && section_ == Section::data) {
      for (const auto value : items) emit(evaluate(value, rules_).number, width);
    } else if ((name == ".ascii" || name == ".asciz" || name == ".string") && section_ == Section::data) {
      for (const char byte : take_string_literal(arguments)) emit(static_cast<uint8_t>(byte), 1);
      if (name != ".ascii") emit(0, 1);
    } else if (name == ".comm") {
      data().resize((data().size() + 15) / 16 * 16);
      symbols_[std::string(item(0, ""))] = {static_cast<int64_t>(kDataBase + data().size()), true};
      emit(0, count_from(item(1, ""), kLargestFill));
    } else {
      refuse("unsupported directive {}", quote(name));
    }
  }

  AssemblyLines source_;
  std::string file_;
  Module module_;
  ExpressionRules rules_;
  std::map<std::string, Value, std::less<>> symbols_;
  std::set<std::string, std::less<>> labels_seen_, function_names_;
  std::vector<std::string> got_;  // symbols whose addresses code loads from a table after the data
  uint64_t got_address_ = 0;
  std::map<int64_t, std::string> source_names_;
  FilePlace source_line_;
  std::optional<DescriptorFields> descriptor_;  // while inside one
  Section section_ = Section::code;
  uint64_t code_address_ = kImageBase;
  bool is_final_ = false;
  bool looks_ahead_ = false;  // the latest instruction depends on a label
  std::vector<Instruction> first_pass_;
  std::vector<bool> settled_;  // which of those need no second decoding
};

}  // namespace

Module read_assembly(std::string_view text, const std::string& file, std::optional<Target> target) {
  return AssemblyReader(text, file, target).read();
}

bool needs_assembler(std::string_view text) {
  bool in_code = true;
  for (const std::string_view line : split(text, "\n")) {
    Cursor cursor(line);
    const std::string_view word = cursor.take_word();
    if (word.empty() && line.size() > 1 && line[1] == ':' && line[0] >= '0' && line[0] <= '9')
      return true;  // a numbered label
    if (!word.starts_with('.') || cursor.take(":")) continue;
    if (word == ".amdgpu_metadata") in_code = false;
    if (const auto section = section_switch(word, cursor.rest())) in_code = *section == Section::code;
    const bool expands = word == ".macro" || word == ".rept" || word == ".include" || word.starts_with(".irp") ||
                         word.starts_with(".if");
    if (expands || (in_code && data_width(word) != 0)) return true;
  }
  return false;
}

}  // namespace wavecast

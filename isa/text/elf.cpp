#include "isa/text/elf.h"

#include <elf.h>

#include <algorithm>
#include <cstring>

namespace wavecast {
namespace {

constexpr std::string_view kBundleMagic = "__CLANG_OFFLOAD_BUNDLE__", kCompressedBundleMagic = "CCOB";
constexpr uint64_t kLargestImage = uint64_t{1} << 30;
constexpr uint32_t kAbsolute64 = 3, kRelative64 = 13;

std::string_view part(std::string_view bytes, uint64_t offset, uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) refuse("the code object is truncated or damaged");
  return bytes.substr(offset, size);
}

template <class Record>
Record record_at(std::string_view bytes, uint64_t offset) {
  Record record;
  part(bytes, offset, sizeof record).copy(reinterpret_cast<char*>(&record), sizeof record);
  return record;
}

template <class Record>
std::vector<Record> records_in(std::string_view bytes) {
  std::vector<Record> records(bytes.size() / sizeof(Record));
  for (size_t i = 0; i < records.size(); ++i) records[i] = record_at<Record>(bytes, i * sizeof(Record));
  return records;
}

std::string processor_name(uint32_t flags) {
  const std::map<uint32_t, std::string> names = {
      {0x4c, "gfx942"}, {0x4f, "gfx950"}, {0x49, "gfx1250"}, {0x3f, "gfx90a"}, {0x30, "gfx908"}};
  const auto found = names.find(flags & 0xff);
  return found != names.end() ? found->second : fmt::format("gfx-machine-{:#x}", flags & 0xff);
}

}  // namespace

ElfFile ElfFile::read(std::string_view bytes, uint64_t base) {
  const auto header = record_at<Elf64_Ehdr>(bytes, 0);
  if (header.e_machine != EM_AMDGPU || header.e_ident[EI_CLASS] != ELFCLASS64)
    refuse("this ELF file is not for an AMD GPU");
  ElfFile file{processor_name(header.e_flags), header.e_type != ET_REL};
  const auto sections = records_in<Elf64_Shdr>(part(bytes, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr)));
  const auto contents = [&](size_t index) {
    if (index >= sections.size()) refuse("the code object is damaged");
    return part(bytes, sections[index].sh_offset, sections[index].sh_type == SHT_NOBITS ? 0 : sections[index].sh_size);
  };
  for (size_t index = 0; index < sections.size() && file.is_linked; ++index) {
    const Elf64_Shdr& section = sections[index];
    if ((section.sh_flags & SHF_ALLOC) != 0) {
      if (section.sh_addr > kLargestImage || section.sh_size > kLargestImage) refuse("the code object is damaged");
      file.image.resize(std::max<size_t>(file.image.size(), section.sh_addr + section.sh_size));
      std::ranges::copy(contents(index), file.image.data() + section.sh_addr);
    }
    if (section.sh_type != SHT_SYMTAB && section.sh_type != SHT_DYNSYM) continue;
    const std::string_view names = contents(section.sh_link);
    for (const auto& symbol : records_in<Elf64_Sym>(contents(index))) {
      const std::string_view name = names.substr(std::min<size_t>(symbol.st_name, names.size()));
      file.symbols.push_back(
          {std::string(name.substr(0, name.find('\0'))), symbol.st_value, ELF64_ST_TYPE(symbol.st_info) == STT_FUNC});
    }
  }
  for (size_t index = 0; index < sections.size() && file.is_linked; ++index) {
    if (sections[index].sh_type != SHT_RELA || (sections[index].sh_flags & SHF_ALLOC) == 0) continue;
    for (const auto& relocation : records_in<Elf64_Rela>(contents(index))) {
      const uint32_t type = ELF64_R_TYPE(relocation.r_info);
      const auto symbol =
          record_at<Elf64_Sym>(contents(sections[index].sh_link), ELF64_R_SYM(relocation.r_info) * sizeof(Elf64_Sym));
      if (type == kAbsolute64 && symbol.st_shndx == SHN_UNDEF)
        refuse("the code object uses a symbol that it does not define");
      if ((type != kAbsolute64 && type != kRelative64) || file.image.size() < 8 ||
          relocation.r_offset > file.image.size() - 8) {
        refuse("the code object has a relocation of type {}, which is not supported", type);
      }
      const uint64_t value = base + symbol.st_value + relocation.r_addend;
      std::memcpy(&file.image[relocation.r_offset], &value, sizeof value);
    }
  }
  return file;
}

bool is_code_object(std::string_view bytes) {
  return bytes.starts_with(ELFMAG) || bytes.starts_with(kBundleMagic) || bytes.starts_with(kCompressedBundleMagic);
}

std::string_view unbundle(std::string_view bytes, std::optional<Target> target) {
  if (bytes.starts_with(kCompressedBundleMagic))
    refuse("the bundle is compressed; build it with --no-offload-compress");
  if (!bytes.starts_with(kBundleMagic)) return bytes;
  struct Entry {
    uint64_t offset, size, name_size;
  };
  std::string_view any;
  uint64_t at = kBundleMagic.size() + sizeof(uint64_t);
  for (auto left = record_at<uint64_t>(bytes, kBundleMagic.size()); left > 0; --left) {
    const auto entry = record_at<Entry>(bytes, at);
    const std::string_view name = part(bytes, at + sizeof entry, entry.name_size);
    at += sizeof entry + entry.name_size;
    if (name.find("amdgcn") == std::string_view::npos) continue;
    any = part(bytes, entry.offset, entry.size);
    if (target && name.find(target_name(*target)) != std::string_view::npos) break;
  }
  if (any.empty()) refuse("the bundle holds no code for an AMD GPU");
  return any;
}

}  // namespace wavecast

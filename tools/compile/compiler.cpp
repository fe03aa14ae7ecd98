#include "tools/compile/compiler.h"

#include <fmt/ranges.h>

#include <charconv>
#include <set>

#include "arch/paths.h"
#include "isa/text/llvm_tools.h"
#include "tools/compile/diagnostics.h"
#include "tools/compile/lds_annotation.h"
#include "tools/compile/sources.h"

namespace wavecast {
namespace {

namespace fs = std::filesystem;

constexpr int kOldestClang = 22;

bool is_word_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

// Adds the words of a file and of those that it includes in quotes. False if it might use other macros too.
bool collect_words(const fs::path& path, std::set<std::string>& words, std::set<fs::path>& seen) {
  std::error_code error;
  if (!fs::is_regular_file(path, error)) return false;
  if (!seen.insert(fs::weakly_canonical(path, error)).second) return true;
  const std::string text = read_file(path);
  if (text.find("##") != std::string::npos || text.find("\\\n") != std::string::npos) return false;
  for (auto start = text.begin(); (start = std::find_if(start, text.end(), is_word_character)) != text.end();) {
    const auto end = std::find_if_not(start, text.end(), is_word_character);
    words.emplace(start, end);
    start = end;
  }
  return std::ranges::all_of(split(text, "\n"), [&](std::string_view line) {
    if (!line.starts_with('#') || !trim(line.substr(1)).starts_with("include")) return true;
    const std::string_view name = trim(trim(line.substr(1)).substr(std::string_view("include").size()));
    if (name.starts_with("<wavecast/") || name.starts_with("<hip/")) return true;
    return name.starts_with('"') &&
           collect_words(path.parent_path() / name.substr(1, name.find('"', 1) - 1), words, seen);
  });
}

// A parameter that only sizes the launch then costs no compile when it changes.
std::map<std::string, std::string> mentioned_macros(const Compilation& compilation) {
  std::map<std::string, std::string> macros = compilation.macros;
  std::set<std::string> words;
  std::set<fs::path> seen;
  // Any flag but those for debug information could bring in more text.
  const bool sees_all =
      std::ranges::all_of(compilation.flags, [](const std::string& flag) { return flag.starts_with("-g"); });
  if (!sees_all || !collect_words(compilation.source, words, seen)) return macros;
  for (const auto& macro : macros) {
    for (const auto word : split(macro.second, " +-*/%()<>,&|!?:{}")) words.emplace(word);
  }
  std::erase_if(macros,
                [&](const auto& macro) { return !words.contains(macro.first) && !macro.first.starts_with('_'); });
  return macros;
}

std::vector<std::string> target_arguments(const Compilation& compilation) {
  // Only sm_90a allows more than 48 KiB of static shared memory. A toolkit that clang found would raise the
  // version of PTX, perhaps beyond the driver's.
  if (compilation.to_ptx)
    return {"-x", "cuda", "--offload-arch=sm_90a", "--cuda-feature=+ptx84", "--cuda-path=/nonexistent"};
  return {"-x", "hip", fmt::format("--offload-arch={}", target_name(compilation.target)), "-munsafe-fp-atomics",
          // The first arguments arrive in registers, which saves each wave a trip to memory.
          "-mllvm", "-amdgpu-kernarg-preload-count=16",
          // Unlike -g, this leaves the code as it is.
          "-gline-tables-only"};
}

std::vector<std::string> clang_arguments(const Compilation& compilation, const fs::path& root) {
  std::vector<std::string> arguments = target_arguments(compilation);
  arguments.insert(arguments.end(),
                   {"--cuda-device-only", "-nogpuinc", "-nogpulib", "-std=c++20", "-O3", "-S", "-w", "-fuse-cuid=none",
                    // For threadIdx.x and its kin.
                    "-fdeclspec",
                    // A tile that is passed to a real call ends up in scratch memory.
                    "-fgpu-inline-threshold=1000000", "-fdebug-compilation-dir=.", "-ferror-limit=4",
                    "-ftemplate-backtrace-limit=0", "-fno-color-diagnostics", "-isystem", (root / "kernels").string(),
                    "-isystem", root.string(), "-include", "hip/hip_runtime.h"});
  for (const auto& [name, value] : mentioned_macros(compilation))
    arguments.push_back(fmt::format("-D{}={}", name, value));
  if (!compilation.flags.empty()) arguments.push_back("-working-directory=" + compilation.folder.string());
  arguments.insert(arguments.end(), compilation.flags.begin(), compilation.flags.end());
  arguments.push_back(compilation.source.string());
  return arguments;
}

// The files in a make rule.
std::vector<std::string> prerequisites(std::string_view rule) {
  std::vector<std::string> files(1);
  for (size_t i = rule.find(':') + 1; i < rule.size(); ++i) {
    const std::string_view pair = rule.substr(i, 2);
    if (pair == "\\ " || pair == "\\#" || pair == "$$") {
      files.back() += rule[++i];
    } else if (rule[i] == ' ' || rule[i] == '\n' || pair == "\\\n") {
      files.emplace_back();
    } else {
      files.back() += rule[i];
    }
  }
  std::erase(files, "");
  return files;
}

std::string hash_of_file(const fs::path& path) {
  std::error_code error;
  return fs::is_regular_file(path, error) ? content_hash(read_file(path)) : "missing";
}

// A manifest has a line "hash path" for the assembly, and for each file that went into it.
std::string manifest_line(const fs::path& path) { return fmt::format("{} {}\n", hash_of_file(path), path.string()); }

bool is_current(const fs::path& manifest) {
  std::error_code error;
  if (!fs::is_regular_file(manifest, error)) return false;
  const std::string text = read_file(manifest);
  const auto lines = split(text, "\n");
  return !lines.empty() && std::ranges::all_of(lines, [](std::string_view line) {
    const size_t space = line.find(' ');
    return space != std::string_view::npos && hash_of_file(line.substr(space + 1)) == line.substr(0, space);
  });
}

void refuse_old_clang(const std::string& clang) {
  const std::string version = try_llvm_tool("clang", {"-dumpversion"}).output;
  int major = 0;
  std::from_chars(version.data(), version.data() + version.size(), major);
  if (major >= kOldestClang) return;
  refuse("compiling HIP needs clang {0} or later, and {1} is version {2}; on Debian, install clang-{0}", kOldestClang,
         clang, major);
}

}  // namespace

bool is_hip_source(const fs::path& path) { return has_extension(path, {".hip"}); }

fs::path compile(const Compilation& given) {
  Compilation compilation = given;
  compilation.source = fs::absolute(given.source).lexically_normal();
  compilation.folder = fs::absolute(given.folder / ".").lexically_normal();
  const std::string text = read_file(given.source), clang = find_llvm_tool("clang");
  const fs::path root = unpacked_sources();
  std::vector<std::string> arguments = clang_arguments(compilation, root);
  const bool notes_lds = !compilation.to_ptx && text.find("__shared__") != std::string::npos;
  if (notes_lds) std::ranges::copy(lds_listing_arguments(), std::back_inserter(arguments));

  const std::string key = content_hash(fmt::format(
      "{} {} {} {}\n{}", fs::canonical(clang).string(), fs::last_write_time(clang).time_since_epoch().count(),
      fs::file_size(clang), fmt::join(arguments, std::string_view("\0", 1)), text));
  const fs::path entry = cache_folder() / key, manifest = entry / "manifest";
  fs::path assembly = entry / compilation.source.filename().replace_extension(compilation.to_ptx ? ".ptx" : ".s");
  const auto fail = [&](const std::string& errors) {
    const auto is_internal = [&](const std::string& file) {
      return file.starts_with(root.string()) && !file.starts_with((root / "kernels/library").string());
    };
    located_at({given.source.string()}, [&] { throw compile_error(errors, is_internal); });
  };
  if (is_current(manifest)) return assembly;
  if (is_current(entry / "errors-manifest")) fail(read_file(entry / "errors"));

  const TemporaryFolder work;
  // Clang's driver drops -MMD when it compiles for the device only.
  arguments.insert(arguments.end(), {"-o", work.path("kernel.s"), "-Xclang", "-dependency-file", "-Xclang",
                                     work.path("rule"), "-Xclang", "-MT", "-Xclang", "kernel"});
  std::error_code ignored;
  const auto keep = [&](const fs::path& path, const std::string& contents, const fs::path& list) {
    fs::create_directories(entry, ignored);
    write_atomically(path, contents);
    std::string lines = manifest_line(path);
    for (const auto& file : prerequisites(read_file(work.path("rule"))))
      lines += manifest_line(compilation.folder / file);
    write_atomically(list, lines);
  };
  const ToolRun run = try_llvm_tool("clang", arguments);
  if (run.status != 0) {
    refuse_old_clang(clang);
    // Only faults of the source are kept. A missing header leaves no rule, and a full disk has no line.
    const auto is_none = [](const std::string&) { return false; };
    if (fs::exists(work.path("rule"), ignored) && compile_error(run.errors, is_none).place().line > 0)
      keep(entry / "errors", run.errors, entry / "errors-manifest");
    fail(run.errors);
  }
  if (!fs::exists(work.path("kernel.s"), ignored)) refuse("with these flags clang writes no assembly");
  const std::string code = read_file(work.path("kernel.s"));
  keep(assembly, notes_lds ? with_lds_notes(code, run.errors) : code, manifest);
  return assembly;
}

std::vector<fs::path> sources_of(const fs::path& assembly) {
  const std::string manifest = read_file(assembly.parent_path() / "manifest");
  std::vector<fs::path> sources;
  for (const auto line : split(manifest, "\n")) sources.emplace_back(line.substr(line.find(' ') + 1));
  std::erase(sources, assembly);
  return sources;
}

Kernel load_or_compile(const fs::path& path, const KernelChoice& choice, Compilation settings) {
  if (!is_hip_source(path)) return load_kernel(path, choice);
  if (!choice.target) refuse("{} has to be compiled for a machine; name one with --arch", path.filename().string());
  settings.source = path;
  settings.target = *choice.target;
  return load_kernel(compile(settings), choice);
}

}  // namespace wavecast

#include <boost/program_options/parsers.hpp>
#include <boost/program_options/positional_options.hpp>
#include <cstdio>
#include <sstream>

#include "tools/cli/command.h"
#include "tools/report/json.h"
#include "tools/report/printable.h"

namespace wavecast::cli {
namespace {

enum ExitStatus : uint8_t { kClean = 0, kFinding = 1, kBadInput = 2 };
constexpr unsigned kHelpWidth = 110;

std::string overview() {
  std::string text =
      "wavecast runs AMD GPU kernels without the GPU: is it right, how fast, and what limits it.\n\n"
      "Usage: wavecast COMMAND [OPTIONS]\n\nCommands:\n";
  for (const auto& [name, command] : commands())
    text += fmt::format("  {:<18} {}\n", fmt::format("{} {}", name, command.operand), command.summary);
  return text +
         "\n'wavecast COMMAND --help' lists a command's options; every command takes --json.\n"
         "Exit status: 0 clean, 1 a finding or a wrong output, 2 bad or unsupported input.\n";
}

const Command& find_command(const std::string& name) {
  if (const auto found = commands().find(name); found != commands().end()) return found->second;
  std::vector<std::string> names;
  for (const auto& entry : commands()) names.emplace_back(entry.first);
  refuse("unknown command {}{}; the commands are {}", quote(name), did_you_mean(name, names), join(names, ", "));
}

Outcome plain(const char* key, const std::string& text) { return {text, {{key, text}}}; }

Outcome run_command(const Command& command, const std::vector<std::string>& words) {
  po::options_description visible("Options", kHelpWidth), all;
  Options options(visible);
  command.declare(options);
  options.flag("json", "print one JSON document in place of the text").flag("help,h", "show this help");
  all.add(visible);
  po::positional_options_description positional;
  if (!command.operand.empty()) {
    Options(all).value("operand", "", "");
    positional.add("operand", 1);
  }
  if (command.operand.find(' ') != std::string_view::npos) {
    Options(all).value("second-operand", "", "");
    positional.add("second-operand", 1);
  }
  po::variables_map values;
  try {
    // An abbreviation that works today could become ambiguous when an option is added.
    const int style = po::command_line_style::unix_style & ~po::command_line_style::allow_guessing;
    po::store(po::command_line_parser(words).options(all).positional(positional).style(style).run(), values);
  } catch (const po::error& error) {
    refuse("{}; see 'wavecast {} --help'", error.what(), command.name);
  }
  const Arguments arguments(std::move(values));
  if (arguments.has("help")) {
    std::ostringstream list;
    list << visible;
    return plain("help", fmt::format("Usage: wavecast {} {}{}[OPTIONS]\n\n{}\n\n{}", command.name, command.operand,
                                     command.operand.empty() ? "" : " ", command.details, list.str()));
  }
  if (!command.operand.empty() && !command.operand.starts_with('[') && !arguments.has("operand")) {
    refuse("'wavecast {0}' needs {1}; see 'wavecast {0} --help'", command.name, command.operand);
  }
  return command.run(arguments);
}

Outcome dispatch(std::vector<std::string> words) {
  std::erase(words, "--json");
  if (words.empty()) refuse("give a command\n\n{}", trim(overview()));
  if (words[0] == "--version") return {"wavecast " WAVECAST_VERSION "\n", {{"version", WAVECAST_VERSION}}};
  const bool wants_help = words[0] == "help" || words[0] == "--help" || words[0] == "-h";
  if (wants_help)
    return words.size() == 1 ? plain("help", overview()) : run_command(find_command(words[1]), {"--help"});
  return run_command(find_command(words[0]), {words.begin() + 1, words.end()});
}

bool print(const std::string& text, std::FILE* stream) {
  return std::fwrite(text.data(), 1, text.size(), stream) == text.size() && std::fflush(stream) == 0;
}

int fail(const InputError& error, bool as_json) {
  print(for_terminal(fmt::format("wavecast: {}\n", error.what())), stderr);
  boost::json::object json{{"schema", kJsonSchema}, {"error", error.what()}};
  if (!error.place().file.empty()) json["file"] = error.place().file;
  if (error.place().line > 0) json["line"] = error.place().line;
  if (as_json) print(format_json(json), stdout);
  return kBadInput;
}

int run(const std::vector<std::string>& words) {
  const bool as_json = std::ranges::count(words, "--json") > 0;
  try {
    Outcome outcome = dispatch(words);
    outcome.json["schema"] = kJsonSchema;
    if (!outcome.error.empty()) outcome.json["error"] = outcome.error;
    if (!print(as_json ? format_json(outcome.json) : for_terminal(outcome.text), stdout)) {
      return fail(InputError(fmt::format("cannot write the report: {}", std::strerror(errno))), false);
    }
    if (!outcome.error.empty()) return fail(InputError(outcome.error), false);
    return outcome.clean ? kClean : kFinding;
  } catch (const InputError& error) {
    return fail(error, as_json);
  } catch (const std::bad_alloc&) {
    return fail(InputError("out of memory"), as_json);
  } catch (const std::exception& error) {
    return fail(InputError(fmt::format("internal error: {}", error.what())), as_json);
  }
}

}  // namespace
}  // namespace wavecast::cli

int main(int argc, char** argv) { return wavecast::cli::run({argv + 1, argv + argc}); }

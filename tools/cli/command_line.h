// From the words of a command line to the outcome of its command.
#pragma once

#include "tools/cli/command.h"

namespace wavecast::cli {

// `words` start with the command's name. Throws InputError.
Outcome dispatch(std::vector<std::string> words);

}  // namespace wavecast::cli

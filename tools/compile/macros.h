// Which of a compilation's macros clang has to be given.
#pragma once

#include "tools/compile/compiler.h"

namespace wavecast {

// Those that the source may mention. A parameter that only sizes the launch then costs no compile when it changes.
// Refuses one that could not reach clang whole.
std::map<std::string, std::string> mentioned_macros(const Compilation& compilation);

}  // namespace wavecast

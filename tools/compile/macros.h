// What a source's words tell before it is compiled: which macros clang has to be given, and whether it has LDS.
#pragma once

#include "tools/compile/compiler.h"

namespace wavecast {

// Those that the source may mention. A parameter that only sizes the launch then costs no compile when it changes.
// Refuses one that could not reach clang whole.
std::map<std::string, std::string> mentioned_macros(const Compilation& compilation);

// Whether the source or one of its own headers could.
bool may_declare_lds(const Compilation& compilation);

}  // namespace wavecast

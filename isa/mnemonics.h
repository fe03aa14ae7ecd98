// Which mnemonics each target has, according to LLVM (tools/list_mnemonics.py writes the lists).
#pragma once

#include <string_view>
#include <unordered_map>

#include "arch/arch.h"

namespace wavecast {

// The shortest encoding that a mnemonic has.
enum class Encoding : uint8_t { sop, smem, vop_short, vop3, vopd, vopd3, scaled, ds, flat, buffer, image };

const std::unordered_map<std::string_view, Encoding>& target_mnemonics(Target target);

// Without any literal or DPP word.
int encoding_bytes(Encoding encoding, Target target);

}  // namespace wavecast

// Data-parallel primitives: the modifiers that make a lane read its first source from another lane.
#pragma once

#include "isa/decoder.h"
#include "isa/ops/lane_program.h"

namespace wavecast {

// Null when the instruction has no such modifier.
std::shared_ptr<const Dpp> take_dpp(Decoder& decoder);

}  // namespace wavecast

// The completion step of memory instructions: moving the bytes.
#pragma once

#include "sim/workgroup.h"

namespace wavecast {

void complete_access(Workgroup& workgroup, ResidentWave& wave, const Instruction& instruction, const Access& access);
void complete_tensor_copy(Workgroup& workgroup, const ResidentWave& wave, const Instruction& instruction,
                          const TensorCopy& copy);

// A descriptor of garbage can describe terabytes.
bool is_absurd(const TensorCopy& copy, const Arch& arch);

// Compilers mask a lane of a copy by giving it an LDS address that no workgroup can have. These are the others.
LaneMask copying_lanes(const Access& access, const Arch& arch);

}  // namespace wavecast

#include "models/control_flow.h"

namespace wavecast {

boost::container::static_vector<uint32_t, 2> successors(const Kernel& kernel, uint32_t index) {
  const Instruction& instruction = kernel.code()[index];
  const Flow flow = instruction.flow;
  boost::container::static_vector<uint32_t, 2> next;
  const bool falls_through = flow == Flow::next || flow == Flow::conditional || flow == Flow::call;
  if (falls_through && index + 1 < kernel.code().size()) next.push_back(index + 1);
  const bool branches = flow == Flow::jump || flow == Flow::conditional;
  if (branches && instruction.target >= kernel.first && instruction.target < kernel.end)
    next.push_back(instruction.target - kernel.first);
  return next;
}

std::vector<bool> instructions_in_loops(const Kernel& kernel) {
  const auto count = static_cast<uint32_t>(kernel.code().size());
  // Compilers also jump backward to blocks that are no loop, so a branch counts only if its target leads back to it.
  const auto leads_to = [&](uint32_t from, uint32_t to) {
    std::vector<bool> seen(count);
    for (std::vector<uint32_t> pending = {from}; !pending.empty();) {
      const uint32_t at = pending.back();
      pending.pop_back();
      if (at == to) return true;
      for (const uint32_t next : successors(kernel, at)) {
        if (!seen[next]) pending.push_back(next);
        seen[next] = true;
      }
    }
    return false;
  };
  std::vector<bool> in_loop(count);
  for (uint32_t index = 0; index < count; ++index) {
    for (const uint32_t next : successors(kernel, index)) {
      if (next <= index && leads_to(next, index)) std::fill(in_loop.begin() + next, in_loop.begin() + index + 1, true);
    }
  }
  return in_loop;
}

}  // namespace wavecast

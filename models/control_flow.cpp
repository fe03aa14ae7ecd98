#include "models/control_flow.h"

#include <algorithm>

namespace wavecast {
namespace {

// Instructions that lead to each other get the same number, by Kosaraju's algorithm.
std::vector<uint32_t> strong_components(const Kernel& kernel) {
  constexpr uint32_t kNone = UINT32_MAX;
  const auto count = static_cast<uint32_t>(kernel.code().size());
  std::vector<std::pair<uint32_t, uint32_t>> edges_back;
  for (uint32_t index = 0; index < count; ++index) {
    for (const uint32_t next : successors(kernel, index)) edges_back.emplace_back(next, index);
  }
  std::ranges::sort(edges_back);
  std::vector<uint32_t> components(count, kNone), pending;
  for (const uint32_t root : flow_order(kernel)) {
    for (pending.push_back(root); !pending.empty();) {
      const uint32_t at = pending.back();
      pending.pop_back();
      if (components[at] != kNone) continue;
      components[at] = root;
      for (const auto& edge : std::ranges::equal_range(edges_back, at, {}, &std::pair<uint32_t, uint32_t>::first))
        pending.push_back(edge.second);
    }
  }
  return components;
}

}  // namespace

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

std::vector<uint32_t> flow_order(const Kernel& kernel) {
  std::vector<uint32_t> order, path;
  std::vector<bool> seen(kernel.code().size());
  for (uint32_t root = 0; root < seen.size(); ++root) {
    if (!seen[root]) path.push_back(root);
    while (!path.empty()) {
      seen[path.back()] = true;
      const auto next = successors(kernel, path.back());
      if (const auto unseen = std::ranges::find_if(next, [&](uint32_t index) { return !seen[index]; });
          unseen != next.end()) {
        path.push_back(*unseen);
      } else {
        order.push_back(path.back());
        path.pop_back();
      }
    }
  }
  std::ranges::reverse(order);
  return order;
}

std::vector<bool> instructions_in_loops(const Kernel& kernel) {
  const std::vector<uint32_t> components = strong_components(kernel);
  std::vector<bool> in_loop(components.size());
  // The earliest target of a loop's branch from here on.
  uint32_t earliest = UINT32_MAX;
  for (auto index = static_cast<uint32_t>(components.size()); index-- > 0;) {
    // Compilers also jump backward to blocks that are no loop, so a branch counts only if its target leads back to it.
    for (const uint32_t next : successors(kernel, index)) {
      if (components[next] == components[index]) earliest = std::min(earliest, next);
    }
    in_loop[index] = earliest <= index;
  }
  return in_loop;
}

}  // namespace wavecast

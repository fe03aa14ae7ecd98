#include "tools/hip/graph/plan.h"

#include <unordered_map>

namespace wavecast::hip {
namespace {

struct Unplaced {
  const Node* node;
  int device;
  std::vector<size_t> after;
};

// Returns the steps of the graph's last nodes, or `entry` if it has none.
std::vector<size_t> flatten(const Graph& graph, const std::vector<size_t>& entry, std::vector<Unplaced>& steps) {
  std::unordered_map<const Node*, size_t> end_of_node;
  std::vector<size_t> ends;
  for (const Node* node : graph.in_order()) {
    std::vector<size_t> after = node->dependencies.empty() ? entry : std::vector<size_t>();
    for (const Node* dependency : node->dependencies) after.push_back(end_of_node.at(dependency));
    const auto* child = std::get_if<ChildTask>(&node->task);
    if (child != nullptr) {
      steps.push_back({nullptr, node->device, after});
      after = flatten(*child->graph, {steps.size() - 1}, steps);
    }
    end_of_node[node] = steps.size();
    if (node->dependents.empty()) ends.push_back(steps.size());
    steps.push_back({child != nullptr ? nullptr : node, node->device, std::move(after)});
  }
  return ends.empty() ? entry : ends;
}

// One whose last step this one follows anyway, and best a dependency's.
size_t choose_chain(Plan& plan, const Plan::Step& step, int device) {
  const auto is_free = [&](size_t chain) {
    return plan.chains[chain].device == device && step.passed[chain] == plan.chains[chain].length;
  };
  for (const size_t earlier : step.after) {
    if (is_free(plan.steps[earlier].chain)) return plan.steps[earlier].chain;
  }
  for (size_t chain = 0; chain < step.passed.size(); ++chain) {
    if (is_free(chain)) return chain;
  }
  plan.chains.push_back({device, static_cast<uint32_t>(std::ranges::count(plan.chains, device, &Plan::Chain::device))});
  return plan.chains.size() - 1;
}

}  // namespace

Plan plan_launch(const Graph& graph) {
  std::vector<Unplaced> unplaced;
  flatten(graph, {}, unplaced);
  Plan plan;
  for (const auto& [node, device, after] : unplaced) {
    Plan::Step step{node};
    for (const size_t earlier : after) {
      const std::vector<uint32_t>& passed = plan.steps[step.after.emplace_back(earlier)].passed;
      step.passed.resize(std::max(step.passed.size(), passed.size()));
      std::ranges::transform(passed, step.passed, step.passed.begin(), std::ranges::max);
    }
    step.chain = choose_chain(plan, step, device);
    step.passed.resize(std::max(step.passed.size(), step.chain + 1));
    step.passed[step.chain] = ++plan.chains[step.chain].length;
    plan.steps.push_back(std::move(step));
  }
  return plan;
}

}  // namespace wavecast::hip

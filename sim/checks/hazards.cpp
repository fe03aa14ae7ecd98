#include "sim/checks/hazards.h"

#include "sim/checks/code_facts.h"

namespace wavecast {
namespace {

constexpr int kCyclesPerPass = 4;

bool overlap(const Operand& a, const Operand& b) {
  return a.kind == b.kind && !a.is_constant() && a.index < b.index + b.count && b.index < a.index + a.count;
}

bool is_dpp(const Instruction& instruction) {
  return std::ranges::any_of(std::array{"_dpp", " row_", " quad_perm", " wave_"},
                             [&](const char* mark) { return instruction.text.find(mark) != std::string::npos; });
}

// Wait states on gfx9, and vector instructions on gfx1250, before anything but a matrix instruction reads the result.
int after_matrix(const Instruction& first, const Arch& arch) {
  const auto cycles = arch.matrix.cycles.find(first.matrix->cycles_key);
  if (cycles == arch.matrix.cycles.end()) return 0;
  if (arch.target == Target::gfx1250) return first.matrix->wide_inputs ? 0 : std::min(cycles->second / 2, 4);
  const int passes = cycles->second / kCyclesPerPass;
  if (first.matrix->wide_inputs) return passes + 2;
  return passes + (arch.target == Target::gfx950 && passes > 2 ? 4 : 3);
}

int after_valu_writes_scalar(const Operand& written, const Instruction& second, int position) {
  const std::string_view name = second.mnemonic();
  if (second.unit == Unit::vector_memory) return 5;
  if (name.starts_with("v_div_fmas") && written.index == sreg::kVcc) return 4;
  return position == 2 && (name.starts_with("v_readlane") || name.starts_with("v_writelane")) ? 4 : 0;
}

int after_valu_writes_vector(const Instruction& first, const Instruction& second, int position) {
  if (second.unit == Unit::matrix) return 2;
  if (second.unit != Unit::valu) return 0;
  const std::string_view name = second.mnemonic();
  if ((position == 1 && is_dpp(second)) || name.starts_with("v_permlane")) return 2;
  if (name.starts_with("v_readlane") || name.starts_with("v_readfirstlane")) return 1;
  return first.rate == ValuRate::transcendental && second.rate != ValuRate::transcendental &&
                 !second.operands[position].written
             ? 1
             : 0;
}

// How far `second` must keep from `first`, which writes the register that is its operand number `position`.
int distance_needed(const Instruction& first, const Operand& written, const Instruction& second, int position,
                    const Arch& arch) {
  if (first.unit == Unit::matrix) {
    const bool is_interlocked = arch.target == Target::gfx1250 && second.unit != Unit::valu;
    return second.unit == Unit::matrix || is_interlocked ? 0 : after_matrix(first, arch);
  }
  if (arch.target == Target::gfx1250) return 0;
  if (first.unit == Unit::salu) return written.index == sreg::kM0 && second.memory.is_copy() ? 1 : 0;
  return written.is_scalar() ? after_valu_writes_scalar(written, second, position)
                             : after_valu_writes_vector(first, second, position);
}

class HazardSearch {
 public:
  HazardSearch(const Program& program, const Arch& arch, Findings& warnings)
      : program_(program), arch_(arch), warnings_(warnings) {}

  void follow(const Instruction& first, const Operand& written, uint32_t next) {
    const int longest = first.unit == Unit::matrix ? after_matrix(first, arch_) : (first.unit == Unit::valu ? 5 : 1);
    constexpr int kMostLookedAt = 256;
    std::vector<std::pair<uint32_t, int>> paths = {{next, 0}};
    for (int looked_at = 0; !paths.empty() && looked_at < kMostLookedAt; ++looked_at) {
      const auto [index, distance] = paths.back();
      paths.pop_back();
      const Instruction& second = program_.instructions[index];
      if (distance >= longest || !passes(first, written, second, distance)) continue;
      const int further = distance + length_of(second);
      if (second.flow == Flow::jump || second.flow == Flow::conditional) paths.emplace_back(second.target, further);
      if (second.flow == Flow::next || second.flow == Flow::conditional) paths.emplace_back(index + 1, further);
    }
  }

 private:
  [[nodiscard]] int length_of(const Instruction& instruction) const {
    if (arch_.target != Target::gfx1250) return std::max<int>(instruction.idle_states, 1);
    return instruction.unit == Unit::valu || instruction.unit == Unit::matrix ? 1 : 0;
  }

  // Returns whether the value is still at risk after `second`.
  bool passes(const Instruction& first, const Operand& written, const Instruction& second, int distance) {
    bool is_replaced = false;
    for (int position = 0; position < std::ssize(second.operands); ++position) {
      const Operand& operand = second.operands[position];
      if (!overlap(operand, written)) continue;
      is_replaced |= operand.written;
      const int needed = operand.read ? distance_needed(first, written, second, position, arch_) : 0;
      if (distance >= needed) continue;
      warnings_.add("hazard", program_, {&first, &second}, [&] {
        const bool is_gfx9 = arch_.target != Target::gfx1250;
        return fmt::format(
            "{} reads {} too soon after {} writes it: {} {} must lie between them, and {} do; add {}",
            second.mnemonic(), register_name(written.is_vector(), std::max(written.index, operand.index), arch_.target),
            first.mnemonic(), needed, is_gfx9 ? "wait states" : "vector instructions", distance,
            is_gfx9 ? fmt::format("s_nop {}", needed - distance - 1) : fmt::format("{} v_nop", needed - distance));
      });
      return false;
    }
    return !is_replaced;
  }

  const Program& program_;
  const Arch& arch_;
  Findings& warnings_;
};

}  // namespace

void find_hazards(const Kernel& kernel, const Arch& arch, Findings& warnings) {
  HazardSearch search(*kernel.program, arch, warnings);
  for (uint32_t index = kernel.first; index < kernel.end; ++index) {
    const Instruction& first = kernel.program->instructions[index];
    const bool is_alu = first.unit == Unit::valu || first.unit == Unit::salu;
    if (first.unit != Unit::matrix && (!is_alu || arch.target == Target::gfx1250)) continue;
    for (const Operand& written : first.operands) {
      if (written.written) search.follow(first, written, index + 1);
    }
  }
}

}  // namespace wavecast

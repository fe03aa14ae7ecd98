#include "sim/checks/non_finite.h"

#include <fmt/ranges.h>

#include <cmath>

namespace wavecast {
namespace {

// How an instruction reads its sources and writes its result, as far as its name tells.
struct Signature {
  Type source, result;
  bool packed_source, packed_result;
};

std::optional<Signature> signature_of(const Instruction& instruction, Target target) {
  if (instruction.unit != Unit::valu && instruction.unit != Unit::matrix && instruction.unit != Unit::salu) return {};
  const auto words = split(instruction.mnemonic(), "_");
  const auto has = [&](std::string_view word) { return std::ranges::find(words, word) != words.end(); };
  // The steps of a division pass through infinities and NaNs, which its last one mends.
  if (has("cmp") || has("cmpx") || has("fmas") || (has("div") && has("scale"))) return {};
  std::vector<Type> types;
  for (const std::string_view word : words) {
    if (const auto type = type_named(word, target)) types.push_back(*type);
  }
  if (types.empty() || !is_float(types.front()) || bit_width(types.front()) < 16) return {};
  const bool is_packed = has("pk") || instruction.unit == Unit::matrix;
  return Signature{types.back(), types.front(), is_packed || has("dot2") || has("dot2c"), is_packed};
}

// Calls `visit` with each value that one lane of an operand holds.
template <class Visit>
void for_each_value(const Wave& wave, const Operand& operand, int lane, Type type, bool is_packed, Visit visit) {
  const int width = bit_width(type);
  for (int dword = 0; is_float(type) && width >= 8 && dword < operand.count; dword += width == 64 ? 2 : 1) {
    const uint32_t bits = wave.lane_value(operand, lane, dword);
    if (width == 64) {
      const bool has_high = operand.count > dword + 1 || operand.is_constant();
      visit(has_high ? double_from(bits | uint64_t{wave.lane_value(operand, lane, dword + 1)} << 32) : 0);
    } else if (width == 32) {
      visit(float_from(bits));
    } else {
      for (int shift = 0; shift < (is_packed ? 32 : 1); shift += width) visit(format_of(type).decode(bits >> shift));
    }
  }
}

}  // namespace

class NonFiniteSearch::Watcher final : public Observer {
 public:
  Watcher(NonFiniteSearch& owner, const Program& program) : owner_(owner) {
    for (const Instruction& instruction : program.instructions)
      signatures_.push_back(signature_of(instruction, program.target));
  }

  [[nodiscard]] bool watches_every_instruction() const override { return true; }

  void issuing(Workgroup& /*workgroup*/, const ResidentWave& wave, const Instruction& instruction) override {
    pc_ = wave.pc;
    lanes_ = owner_.nan_ || !signatures_[pc_] ? 0 : (instruction.unit == Unit::salu ? 1 : wave.exec());
    infinite_ = not_numbers_ = 0;
    for_each_lane(lanes_, [&](int lane) {
      sources_[lane].clear();
      for (const Operand& operand : instruction.operands) {
        const bool is_condition = operand.is_scalar() && operand.index >= sreg::kVcc;
        if ((!operand.read && !operand.is_constant()) || is_condition) continue;
        const bool is_addend = instruction.unit == Unit::matrix && &operand == &instruction.operands[3];
        const Signature& signature = *signatures_[pc_];
        for_each_value(wave, operand, lane, is_addend ? signature.result : signature.source, signature.packed_source,
                       [&](double value) { note_source(lane, value); });
      }
    });
    // Each result of a matrix instruction draws on other lanes.
    for (LaneMask* mask : {&infinite_, &not_numbers_})
      *mask |= instruction.unit == Unit::matrix && *mask != 0 ? lanes_ : 0;
  }

  void issued(Workgroup& workgroup, const ResidentWave& wave, const Instruction& instruction) override {
    for_each_lane(lanes_ & ~not_numbers_, [&](int lane) {
      const Signature& signature = *signatures_[pc_];
      for_each_value(wave, instruction.operands[0], lane, signature.result, signature.packed_result, [&](double value) {
        std::optional<Site>& site = std::isnan(value) ? owner_.nan_ : owner_.infinity_;
        if (std::isfinite(value) || site || (std::isinf(value) && (infinite_ >> lane & 1) != 0)) return;
        const std::string sources =
            instruction.unit == Unit::matrix ? "" : fmt::format(" from {:.6g}", fmt::join(sources_[lane], ", "));
        site = {pc_, fmt::format("{}{} ({}, wave {}, lane {})", instruction.mnemonic(), sources, workgroup.name(),
                                 wave.index_in_workgroup, lane)};
      });
    });
  }

 private:
  void note_source(int lane, double value) {
    sources_[lane].push_back(value);
    infinite_ |= static_cast<LaneMask>(std::isinf(value)) << lane;
    not_numbers_ |= static_cast<LaneMask>(std::isnan(value)) << lane;
  }

  NonFiniteSearch& owner_;
  std::vector<std::optional<Signature>> signatures_;
  uint32_t pc_ = 0;
  LaneMask lanes_ = 0, infinite_ = 0, not_numbers_ = 0;
  std::array<std::vector<double>, kMostLanes> sources_;
};

ObserverFactory NonFiniteSearch::observer_factory() {
  return [this](const Dispatch& dispatch) { return std::make_unique<Watcher>(*this, dispatch.program); };
}

void NonFiniteSearch::report(const Program& program, const std::string& output, bool is_nan, Findings& warnings) const {
  std::vector<const Instruction*> places;
  std::vector<std::string> steps;
  if (infinity_) {
    places.push_back(&program.instructions[infinity_->pc]);
    steps.push_back("the first infinity is made by " + infinity_->text);
  }
  if (nan_ && is_nan) {
    places.push_back(&program.instructions[nan_->pc]);
    steps.push_back("the first NaN is made by " + nan_->text);
  }
  if (places.empty()) return;
  warnings.add("non-finite", program, places,
               [&] { return fmt::format("{} is {}: {}", output, is_nan ? "NaN" : "infinite", join(steps, "; ")); });
}

}  // namespace wavecast

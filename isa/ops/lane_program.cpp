#include "isa/ops/lane_program.h"

#include <cfenv>
#include <cmath>

#include "isa/host_kernels.h"
#include "support/rounding.h"

namespace wavecast {
namespace {

using Fill = LaneOutput::Fill;

// Room for one 64-bit value per lane.
struct alignas(64) Rows {
  u32 values[2 * kMostLanes];
};

constexpr auto kLaneIds = [] {
  std::array<u32, kMostLanes> ids{};
  for (u32 lane = 0; lane < kMostLanes; ++lane) ids[lane] = lane;
  return ids;
}();

const u32* broadcast_input(const Wave& wave, const Instruction& instruction, const LaneInput& input, u32* spare) {
  if (input.operand == LaneInput::kLaneId) return kLaneIds.data();
  if (input.operand == LaneInput::kValue) {
    broadcast_row(spare, input.value, wave.lanes);
    return spare;
  }
  const Operand& operand = instruction.operands[input.operand];
  if (input.type == Type::mask) {
    expand_mask(spare, wave.read(operand), wave.lanes);
    return spare;
  }
  const int first = input.offset / 32;
  broadcast_row(spare, wave.lane_value(operand, 0, first), wave.lanes);
  if (input.spans_two_dwords) broadcast_row(spare + wave.lanes, wave.lane_value(operand, 0, first + 1), wave.lanes);
  return spare;
}

// The registers that hold the input, or a broadcast of them in `spare`.
[[gnu::always_inline]] inline const u32* stored_rows(const Wave& wave, const Instruction& instruction,
                                                     const LaneInput& input, u32* spare) {
  if (!input.in_vector) return broadcast_input(wave, instruction, input, spare);
  return wave.row(instruction.operands[input.operand].index + (input.offset >> 5));
}

// Returns the lanes that are still written.
LaneMask permute(const Dpp& dpp, const Wave& wave, const u32* in, u32* out, int dwords) {
  const int lanes = wave.lanes;
  LaneMask missing = dpp.out_of_range;
  if (const LaneMask exec = wave.exec(); exec != wave.all_lanes() && !dpp.reads_inactive) {
    missing |= lanes_where(
        lanes, [=, sources = dpp.source.data()](ptrdiff_t lane) { return (exec >> sources[lane] & 1) == 0; });
  }
  for (ptrdiff_t dword = 0; dword < dwords; ++dword) {
    static constexpr Rows kZeros{};
    gather_row(out + dword * lanes, in + dword * lanes, dpp.source.data(), lanes);
    if (dpp.zero_if_missing && missing != 0) blend_row(out + dword * lanes, kZeros.values, missing, lanes);
  }
  return dpp.enabled & (dpp.zero_if_missing ? ~LaneMask{0} : ~missing);
}

// `type` is what the row was before widening or will be after narrowing.
void flush_denormals(u32* out, const u32* in, Type type, int lanes) {
  if (type == Type::f64) {
    for (int lane = 0; lane < lanes; ++lane) {
      const bool denormal = (in[lanes + lane] & 0x7ff00000) == 0;
      out[lane] = denormal ? 0 : in[lane];
      out[lanes + lane] = in[lanes + lane] & (denormal ? kSignBit : ~0U);
    }
    return;
  }
  const u32 smallest_normal = bits_of(type == Type::f16 ? 0x1p-14F : 0x1p-126F);
  map_lanes(out, lanes,
            [=](ptrdiff_t lane) { return in[lane] & ((in[lane] & ~kSignBit) < smallest_normal ? kSignBit : ~0U); });
}

bool follows_mode(Type type) { return type == Type::f16 || type == Type::f32 || type == Type::f64; }

const u32* convert_input(const LaneInput& input, const u32* rows, u32* spare, int lanes) {
  const int width = bit_width(input.type);
  if (input.offset % 32 != 0 || input.field_bits != 0) {
    extract_field(spare, rows, input.offset % 32, input.field_bits != 0 ? input.field_bits : width, lanes);
    if (input.sext) widen_row(spare, spare, input.field_bits == 8 ? Type::i8 : Type::i16, lanes);
    rows = spare;
  }
  if (input.neg || input.abs) {
    const u32 sign = 1U << (width - 1) % 32;
    const u32 keep = input.abs ? ~sign : ~0U;
    const u32 flip = input.neg ? sign : 0;
    const int top = width == 64 ? lanes : 0;
    if (width == 64 && rows != spare) std::copy_n(rows, lanes, spare);
    map_lanes(spare + top, lanes, [=](ptrdiff_t lane) { return (rows[top + lane] & keep) ^ flip; });
    rows = spare;
  }
  if (width >= 32) return rows;
  widen_row(spare, rows, input.type, lanes);
  return spare;
}

template <class Real>
Real modified(Real value, const LaneOutput& output, bool clamps_nan) {
  if (output.factor != 1) {
    value *= output.factor;
    if (std::abs(value) < std::numeric_limits<Real>::min()) value = 0;
  }
  return output.clamp && (clamps_nan || !std::isnan(value)) ? (value > 0 ? std::min<Real>(value, 1) : 0) : value;
}

void apply_float_modifiers(u32* rows, const LaneStep& step, Mode mode, int lanes) {
  LaneOutput output = step.output;
  // gfx9 drops the factor in IEEE mode, and while it keeps denormal results.
  if (step.has_ieee_mode && (mode.is_ieee() || !mode.flushes_output(output.type))) output.factor = 1;
  const bool clamps_nan = !step.has_ieee_mode || mode.clamps_nans();
  for (int lane = 0; lane < lanes; ++lane) {
    if (output.type == Type::f64) {
      const u64 bits = bits_of(modified(load_lane<double>(rows, lanes, lane), output, clamps_nan));
      rows[lane] = static_cast<u32>(bits);
      rows[lanes + lane] = static_cast<u32>(bits >> 32);
    } else {
      rows[lane] = bits_of(modified(float_from(rows[lane]), output, clamps_nan));
    }
  }
}

void narrow_floats(u32* row, const u32* random, const LaneOutput& output, Mode mode, int lanes) {
  const Rounding rounding =
      output.rounding.value_or(output.type == Type::f16 ? mode.rounding(Type::f16) : Rounding::nearest_even);
  const bool saturate = mode.saturates();
  if (saturate && output.infinity_never_saturates) {
    for (int lane = 0; lane < lanes; ++lane) row[lane] |= std::isinf(float_from(row[lane])) ? kQuietNanBits : 0;
  }
  const bool usual = rounding == Rounding::nearest_even && !saturate;
  if (usual && output.type == Type::f16) {
    map_lanes(row, lanes, [=](ptrdiff_t lane) { return kF16.encode(float_from(row[lane])); });
  } else if (usual && output.type == Type::bf16) {
    map_lanes(row, lanes, [=](ptrdiff_t lane) { return kBf16.encode(float_from(row[lane])); });
  } else {
    const FloatFormat format = format_of(output.type);
    const u32* noise = rounding == Rounding::stochastic ? random : row;
    map_lanes(row, lanes,
              [=](ptrdiff_t lane) { return format.encode(float_from(row[lane]), rounding, saturate, noise[lane]); });
  }
  if (output.type == Type::f16 && mode.flushes_output(Type::f16)) {
    for (int lane = 0; lane < lanes; ++lane) row[lane] &= (row[lane] & kF16.infinity) == 0 ? kF16.sign : ~0U;
  }
}

void saturate_integers(u32* row, Type type, int lanes) {
  const auto largest = static_cast<i32>(low_bits(bit_width(type) - (is_signed_integer(type) ? 1 : 0)));
  if (is_signed_integer(type)) {
    map_lanes(row, lanes,
              [=](ptrdiff_t lane) { return std::clamp(static_cast<i32>(row[lane]), -largest - 1, largest); });
  } else {
    map_lanes(row, lanes, [=](ptrdiff_t lane) { return std::min<u32>(row[lane], largest); });
  }
}

void convert_output(const LaneStep& step, u32* rows, const u32* extra, Mode mode, int lanes) {
  const LaneOutput& output = step.output;
  const bool narrow = bit_width(output.type) < 32;
  if (!is_float(output.type)) {
    if (narrow && output.clamp && output.type != Type::mask) saturate_integers(rows, output.type, lanes);
    return;
  }
  if (output.clamp || output.factor != 1) apply_float_modifiers(rows, step, mode, lanes);
  if (narrow) {
    narrow_floats(rows, extra, output, mode, lanes);
  } else if (step.flushes_denormals || mode.flushes_output(output.type)) {
    flush_denormals(rows, rows, output.type, lanes);
  }
}

void run_kernel(const LaneStep& step, const LaneRows& rows, Mode mode) {
  const Rounding rounding = follows_mode(step.output.type) ? mode.rounding(step.output.type) : Rounding::nearest_even;
  if (rounding == Rounding::nearest_even) return step.kernel(rows);
  constexpr int kHostModes[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
  std::fesetround(kHostModes[static_cast<int>(rounding)]);
  step.kernel(rows);
  std::fesetround(FE_TONEAREST);
}

NanChoice nan_choice(bool has_ieee_mode, Mode mode) {
  if (!has_ieee_mode) return NanChoice::first;
  return mode.is_ieee() ? NanChoice::signalling_first : NanChoice::second;
}

LaneMask nonzero_lanes(const u32* row, int lanes) {
  return lanes_where(lanes, [=](ptrdiff_t lane) { return row[lane] != 0; });
}

void write_field(u32* destination, u32* row, const LaneOutput& output, LaneMask active, int lanes) {
  const int shift = output.offset % 32;
  const int bits = std::min(output.bits(), bit_width(output.type));
  const u64 field = low_bits(output.bits()) << shift;
  if (field >> 32 != 0) {
    map_lanes(row + lanes, lanes, [=](ptrdiff_t lane) { return row[lane] >> (32 - shift); });
    blend_row(destination + lanes, row + lanes, active, lanes, static_cast<u32>(field >> 32));
  }
  if (output.fill == Fill::sign) {
    map_lanes(row, lanes,
              [=](ptrdiff_t lane) { return static_cast<i32>(row[lane] << (32 - bits)) >> (32 - bits - shift); });
  } else {
    const auto keep = static_cast<u32>(low_bits(bits));
    map_lanes(row, lanes, [=](ptrdiff_t lane) { return (row[lane] & keep) << shift; });
  }
  blend_row(destination, row, active, lanes, output.fill == Fill::keep ? static_cast<u32>(field) : ~0U);
}

void write_result(Wave& wave, const Instruction& instruction, const LaneStep& step, u32* rows, LaneMask active) {
  const LaneOutput& output = step.output;
  const Operand& operand = instruction.operands[output.operand];
  const int lanes = wave.lanes;
  if (output.type == Type::mask && operand.index != sreg::kScc) {
    const LaneMask mask = nonzero_lanes(rows, lanes) & active;
    wave.write(operand, mask);
    if (step.sets_exec) wave.set_exec(mask);
  } else if (operand.is_scalar()) {
    wave.write(operand, rows[0] << output.offset | (output.fill == Fill::keep ? wave.scalars[operand.index] : 0));
  } else if (u32* destination = wave.row(operand.index + output.offset / 32);
             output.bits() < 32 || bit_width(output.type) < 32) {
    write_field(destination, rows, output, active, lanes);
  } else {
    blend_row(destination, rows, active, lanes);
    if (output.bits() == 64) blend_row(destination + lanes, rows + lanes, active, lanes);
  }
}

}  // namespace

LaneProgram::LaneProgram(Steps steps, std::shared_ptr<const Dpp> dpp, const Instruction& instruction)
    : steps_(std::move(steps)), dpp_(std::move(dpp)) {
  for (LaneStep& step : steps_) {
    for (LaneInput& input : step.inputs) {
      input.in_vector = input.operand >= 0 && instruction.operands[input.operand].is_vector();
      input.is_permuted = dpp_ && input.in_vector && input.operand == steps_.front().inputs.front().operand;
      input.spans_two_dwords = input.offset % 32 + bit_width(input.type) > 32;
      input.as_stored = input.type == Type::mask || (bit_width(input.type) >= 32 && input.offset % 32 == 0 &&
                                                     input.field_bits == 0 && !input.neg && !input.abs);
    }
    LaneOutput& output = step.output;
    output.as_computed = instruction.operands[output.operand].is_vector() && bit_width(output.type) >= 32 &&
                         output.field_bits == 0 && !output.clamp && output.factor == 1 && !step.flushes_denormals;
  }
  const LaneStep& step = steps_.front();
  const bool makes_mask = step.output.type == Type::mask && !step.flushes_denormals &&
                          instruction.operands[step.output.operand].index != sreg::kScc;
  if (steps_.size() == 1 && !dpp_ && step.output.offset == 0 && (step.output.as_computed || makes_mask)) simplify();
}

void LaneProgram::simplify() {
  using Source = Simple::Source;
  using Result = Simple::Result;
  const LaneStep& step = steps_.front();
  const Result values = step.output.bits() == 64 ? Result::qword : Result::dword;
  simple_ = {.kernel = step.kernel,
             .result = step.output.type == Type::mask ? Result::mask : values,
             .destination = static_cast<uint8_t>(step.output.operand),
             .carries = step.carry_operand >= 0,
             .sets_exec = step.sets_exec,
             .has_ieee_mode = step.has_ieee_mode};
  for (const LaneInput& input : step.inputs) {
    Source source = input.spans_two_dwords ? Source::qword : Source::dword;
    if (input.type == Type::mask) source = Source::mask;
    if (input.in_vector) source = Source::vector;
    if (!input.as_stored || input.operand < 0 || input.offset != 0) source = Source::other;
    simple_.sources[simple_.inputs] = source;
    simple_.operands[simple_.inputs++] = source == Source::other ? 0 : input.operand;
  }
}

void LaneProgram::append(const LaneProgram& other, int first_operand) {
  if (dpp_ || other.dpp_) refuse("a dual instruction takes no DPP control");
  for (LaneStep step : other.steps_) {
    for (LaneInput& input : step.inputs) input.operand += input.operand >= 0 ? first_operand : 0;
    step.output.operand += first_operand;
    steps_.push_back(step);
  }
  simple_ = {};
}

void LaneProgram::operator()(Wave& wave, const Instruction& instruction) const {
  using Source = Simple::Source;
  if (simple_.kernel == nullptr || !wave.mode.plain_floats()) return run_in_general(wave, instruction);
  const int lanes = wave.lanes;
  Rows spare[kMostLaneInputs], extra, result;
  LaneRows rows;
  for (size_t i = 0; i < simple_.inputs; ++i) {
    const Operand& operand = instruction.operands[simple_.operands[i]];
    const Source source = simple_.sources[i];
    u32* own = spare[i].values;
    rows.in[i] = source == Source::vector ? wave.row(operand) : own;
    if (source == Source::vector) continue;
    if (source == Source::mask) {
      expand_mask(own, wave.read(operand), lanes);
    } else if (source == Source::other) {
      const LaneInput& input = steps_.front().inputs[i];
      rows.in[i] = stored_rows(wave, instruction, input, own);
      if (!input.as_stored) rows.in[i] = convert_input(input, rows.in[i], own, lanes);
    } else {
      broadcast_row(own, wave.lane_value(operand, 0, 0), lanes);
      if (source == Source::qword) broadcast_row(own + lanes, wave.lane_value(operand, 0, 1), lanes);
    }
  }
  const LaneMask active = wave.exec();
  const Operand& destination = instruction.operands[simple_.destination];
  const bool is_in_place = active == wave.all_lanes() && simple_.result != Simple::Result::mask;
  rows.out = is_in_place ? wave.row(destination) : result.values;
  rows.extra = extra.values;
  rows.lanes = lanes;
  rows.nan_choice = nan_choice(simple_.has_ieee_mode, wave.mode);
  simple_.kernel(rows);
  if (simple_.result == Simple::Result::mask) {
    const LaneMask mask = nonzero_lanes(result.values, lanes) & active;
    wave.write(destination, mask);
    if (simple_.sets_exec) wave.set_exec(mask);
  } else if (!is_in_place) {
    blend_row(wave.row(destination), result.values, active, lanes);
    if (simple_.result == Simple::Result::qword)
      blend_row(wave.row(destination) + lanes, result.values + lanes, active, lanes);
  }
  if (simple_.carries)
    wave.write(instruction.operands[steps_.front().carry_operand], nonzero_lanes(extra.values, lanes) & active);
}

void LaneProgram::run_in_general(Wave& wave, const Instruction& instruction) const {
  const int lanes = wave.lanes;
  const Mode mode = wave.mode;
  const bool plain = mode.plain_floats();
  LaneMask active = wave.exec();
  Rows spare[kMostLaneInputs], extra, results[kMostSteps];
  for (size_t s = 0; s < steps_.size(); ++s) {
    const LaneStep& step = steps_[s];
    LaneRows rows;
    for (size_t i = 0; i < step.inputs.size(); ++i) {
      const LaneInput& input = step.inputs[i];
      u32* own = spare[i].values;
      const u32* in = stored_rows(wave, instruction, input, own);
      if (input.is_permuted) {
        active &= permute(*dpp_, wave, in, own, divide_up(bit_width(input.type), 32));
        in = own;
      }
      if (!input.as_stored) in = convert_input(input, in, own, lanes);
      if ((step.flushes_denormals || (!plain && mode.flushes_input(input.type))) && follows_mode(input.type)) {
        flush_denormals(own, in, input.type, lanes);
        in = own;
      }
      rows.in[i] = in;
    }
    rows.out = results[s].values;
    rows.extra = extra.values;
    rows.lanes = lanes;
    rows.nan_choice = nan_choice(step.has_ieee_mode, mode);
    plain ? step.kernel(rows) : run_kernel(step, rows, mode);
    if (!plain || !step.output.as_computed) convert_output(step, rows.out, rows.extra, mode, lanes);
  }
  for (size_t s = 0; s < steps_.size(); ++s) write_result(wave, instruction, steps_[s], results[s].values, active);
  if (const int carry = steps_.back().carry_operand; carry >= 0) {
    wave.write(instruction.operands[carry], nonzero_lanes(extra.values, lanes) & active);
  }
}

}  // namespace wavecast

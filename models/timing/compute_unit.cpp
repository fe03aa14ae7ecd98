#include "models/timing/compute_unit.h"

#include "models/kernel_profile.h"
#include "models/timing/timeline_recorder.h"

namespace wavecast {
namespace {

constexpr int kAccumulatorOperand = 3;

int index_of(Unit unit) { return static_cast<int>(unit); }

Stall busy_cause(Unit unit) {
  switch (unit) {
    case Unit::matrix: return Stall::matrix_busy;
    case Unit::valu: return Stall::valu_busy;
    case Unit::lds: return Stall::lds_busy;
    case Unit::vector_memory:
    case Unit::tensor: return Stall::memory_busy;
    default: return Stall::salu_busy;
  }
}

Stall wait_cause(const Kernel& kernel, const Instruction& instruction) {
  switch (instruction.unit) {
    case Unit::lds: return Stall::lds_wait;
    case Unit::scalar_memory: return Stall::scalar_wait;
    case Unit::tensor: return Stall::tdm_wait;
    default: return is_spill(kernel, instruction) ? Stall::spill_wait : Stall::memory_wait;
  }
}

std::span<Cycles> ready_times(TimedWave& wave, const Operand& operand) {
  if (operand.is_constant()) return {};
  return std::span(wave.register_ready_at)
      .subspan(operand.index + (operand.is_vector() ? sreg::kCount : 0), operand.count);
}

bool is_misaligned(const MemoryOp& op, const Access& access) {
  if (op.bytes <= 4 || !std::has_single_bit<unsigned>(op.bytes)) return false;
  uint64_t address_bits = 0;
  for_each_lane(access.lanes, [&](int lane) { address_bits |= access.address[lane]; });
  return address_bits % op.bytes != 0;
}

}  // namespace

ComputeUnit::ComputeUnit(const Dispatch& dispatch, const Traffic& traffic, const TimedPlan& plan, TimedResult& result)
    : dispatch_(dispatch),
      arch_(dispatch.arch),
      result_(result),
      simds_(arch_.chip.simds_per_cu),
      fetched_at_(dispatch.program.instructions.size()),
      banks_(arch_),
      lds_(arch_),
      memory_(dispatch, traffic, plan) {
  for (const Instruction& instruction : dispatch.program.instructions) {
    matrix_cycles_.push_back(instruction.matrix ? arch_.matrix.cycles.at(instruction.matrix->cycles_key) : 0);
  }
}

void ComputeUnit::stall(TimedWave& wave, uint32_t pc, Cycles until, Stall cause) const {
  if (until <= wave.ready_at) return;
  if (wave.recorder != nullptr) wave.recorder->stalled(wave, pc, until, cause);
  result_.costs[pc].stalls[static_cast<int>(cause)] += until - wave.ready_at;
  wave.ready_at = until;
}

void ComputeUnit::fetch(TimedWave& wave, uint32_t pc) {
  const Instruction& instruction = *wave.next;
  // A launch finds the instruction cache empty. The first wave to reach an instruction brings it in for the rest.
  Cycles& fetched_at = fetched_at_[pc];
  if (fetched_at == 0) fetched_at = wave.issued_at + instruction.size / arch_.issue.cold_fetch_bytes_per_cycle;
  stall(wave, pc, fetched_at, Stall::branch);
  const uint64_t offset_in_fetch = instruction.address & (arch_.issue.fetch_bytes - 1);
  if (offset_in_fetch + instruction.size > static_cast<uint64_t>(arch_.issue.fetch_bytes)) {
    stall(wave, pc, wave.ready_at + arch_.issue.fetch_straddle_cycles, Stall::branch);
  }
}

void ComputeUnit::prepare(TimedWave& wave) {
  const uint32_t pc = wave.wave->pc;
  const Instruction& instruction = dispatch_.program.fetch(*wave.wave);
  wave.next = &instruction;
  fetch(wave, pc);
  const auto retire = [&](Counter, const TimedWave::Pending& pending) {
    stall(wave, pc, pending.done_at, pending.cause);
  };
  if (instruction.effect == Effect::wait) wave.counters.wait(instruction, retire);
  if (instruction.effect == Effect::end) wave.counters.drain(retire);
  if (instruction.counters != 0) wave.counters.make_room(instruction, retire);

  Cycles operands_ready_at = 0;
  for (int position = 0; position < std::ssize(instruction.operands); ++position) {
    const Operand& operand = instruction.operands[position];
    if (!operand.read) continue;
    // One matrix instruction hands its sums straight to the next.
    const Cycles forwarded =
        instruction.unit == Unit::matrix && position == kAccumulatorOperand ? arch_.matrix.result_latency : 0;
    for (const Cycles ready_at : ready_times(wave, operand))
      operands_ready_at = std::max(operands_ready_at, ready_at - forwarded);
  }
  stall(wave, pc, operands_ready_at, Stall::dependency);
}

Cycles ComputeUnit::earliest_issue(const TimedWave& wave) const {
  const Simd& simd = simds_[wave.simd];
  const Unit unit = wave.next->unit;
  const Cycles own_unit = std::max(wave.ready_at, simd.free_at[index_of(unit)]);
  switch (unit) {
    case Unit::lds: return std::max(own_unit, lds_.accepts_at(wave.simd));
    case Unit::vector_memory: return std::max(own_unit, memory_.accepts_at());
    case Unit::matrix: return std::max(own_unit, simd.free_at[index_of(Unit::valu)]);
    default: return own_unit;
  }
}

Cycles ComputeUnit::occupy_valu(Simd& simd, const Instruction& instruction, Cycles now) const {
  const auto& issue = arch_.issue;
  const std::array by_rate = {issue.valu_cycles, issue.valu_64bit_cycles, issue.multiply_cycles,
                              issue.transcendental_cycles};
  const int cycles = by_rate[static_cast<int>(instruction.rate)];
  simd.free_at[index_of(Unit::valu)] = now + cycles;
  simd.valu_busy += cycles;
  return now + (instruction.rate == ValuRate::transcendental ? issue.transcendental_latency
                                                             : issue.valu_latency + cycles - issue.valu_cycles);
}

Cycles ComputeUnit::occupy_matrix(Simd& simd, uint32_t pc, Cycles now) const {
  const Cycles cycles = matrix_cycles_[pc];
  const auto& matrix = arch_.matrix;
  const MatrixInfo& info = *dispatch_.program.instructions[pc].matrix;
  const double share = info.wide_inputs ? matrix.wide_valu_blocked_share : matrix.valu_blocked_share;
  const int fixed = info.sparse ? matrix.sparse_valu_blocked_cycles : matrix.valu_blocked_cycles;
  const Cycles blocked = std::min(cycles, fixed + share * cycles);
  simd.free_at[index_of(Unit::matrix)] = now + cycles;
  simd.free_at[index_of(Unit::valu)] = now + blocked;
  simd.matrix_busy += cycles;
  simd.valu_busy += blocked;
  return now + cycles + matrix.result_latency;
}

Cycles ComputeUnit::occupy_memory(TimedWave& wave, uint32_t pc, Cycles now) {
  const Instruction& instruction = *wave.next;
  const Request& request = wave.wave->request;
  const Access& access = request.access;
  const int first_lane = std::countr_zero(access.lanes) % kMostLanes;
  if (instruction.unit == Unit::scalar_memory) return memory_.scalar_access(instruction, request, now);
  if (instruction.unit == Unit::tensor) {
    lds_.copy(wave.lds_base + request.tensor.lds_address, static_cast<double>(request.tensor.total_bytes()), now);
    return memory_.tensor_copy(instruction, request, now);
  }
  if (instruction.unit == Unit::vector_memory) {
    if (instruction.memory.is_copy())
      lds_.copy(wave.lds_base + access.lds_address[first_lane],
                std::popcount(access.lanes) * instruction.memory.lds_bytes, now);
    return memory_.vector_access(instruction, request, wave.number, now);
  }
  if (!BankModel::applies_to(instruction)) return lds_.access(instruction, {}, wave.lds_base, wave.simd, now);
  BankCost cost = banks_.cost(instruction, access);
  result_.lds.add(pc, {1, cost.cycles, cost.conflict_cycles, cost.worst_ways});
  // LDS serves such an access one lane at a time.
  if (is_misaligned(instruction.memory, access))
    cost.cycles = std::max<uint32_t>(cost.cycles, std::popcount(access.lanes));
  return lds_.access(instruction, cost, wave.lds_base + access.address[first_lane], wave.simd, now);
}

// Operations report in order within a counter, except for scalar loads.
Cycles ComputeUnit::count_outstanding(TimedWave& wave, Cycles done_at) const {
  const Instruction& instruction = *wave.next;
  for (int counter = 0; counter < kCounterCount && instruction.unit != Unit::scalar_memory; ++counter) {
    if (!instruction.counts_in(static_cast<Counter>(counter))) continue;
    done_at = wave.last_done_at[counter] = std::max(done_at, wave.last_done_at[counter]);
  }
  wave.counters.issue(instruction, {done_at, wait_cause(dispatch_.launch.kernel, instruction)});
  return done_at;
}

Cycles ComputeUnit::issued(TimedWave& wave, uint32_t pc, Cycles now) {
  const Instruction& instruction = *wave.next;
  const auto& issue = arch_.issue;
  Simd& simd = simds_[wave.simd];
  stall(wave, pc, now, busy_cause(instruction.unit));
  const Cycles turn = instruction.unit == Unit::control ? issue.hint_cycles : issue.interval;
  wave.issued_at = now;
  wave.ready_at = now + turn;
  result_.costs[pc].issue += turn;
  ++result_.costs[pc].count;
  if (instruction.unit != Unit::control) simd.free_at[index_of(instruction.unit)] = now + turn;

  Cycles results_at = now, done_at = now;
  if (instruction.counters != 0) {
    // The program waits for these results itself.
    done_at = count_outstanding(wave, occupy_memory(wave, pc, now));
  } else if (instruction.unit == Unit::valu) {
    results_at = occupy_valu(simd, instruction, now);
  } else if (instruction.unit == Unit::matrix) {
    results_at = occupy_matrix(simd, pc, now);
  } else if (instruction.unit == Unit::salu) {
    simd.salu_busy += turn;
    results_at = now + issue.salu_latency;
  }
  for (const Operand& operand : instruction.operands) {
    if (operand.written) std::ranges::fill(ready_times(wave, operand), results_at);
  }
  stall(wave, pc, now + instruction.idle_states * issue.interval, Stall::dependency);
  if (wave.wave->pc != pc + 1) stall(wave, pc, wave.ready_at + issue.taken_branch_cycles, Stall::branch);
  if (instruction.effect == Effect::sleep)
    stall(wave, pc, now + wave.wave->request.sleep * issue.sleep_cycles, Stall::sleep);
  return done_at;
}

void ComputeUnit::add_busy_cycles(ResourceCycles& busy) const {
  const auto count = static_cast<double>(simds_.size());
  for (const Simd& simd : simds_) {
    busy[static_cast<int>(Resource::matrix)] += simd.matrix_busy / count;
    busy[static_cast<int>(Resource::valu)] += simd.valu_busy / count;
    busy[static_cast<int>(Resource::salu)] += simd.salu_busy / count;
  }
  busy[static_cast<int>(Resource::lds)] += lds_.busy_cycles();
  memory_.add_busy_cycles(busy);
}

}  // namespace wavecast

#include "sim/deadlock.h"

#include <fmt/ranges.h>

#include "sim/address_map.h"
#include "sim/polling_loops.h"

namespace wavecast {
namespace {

std::string describe_lds_word(const Workgroup& workgroup, uint64_t address) {
  uint64_t word = 0;
  if (address < workgroup.lds.size())
    std::memcpy(&word, &workgroup.lds[address], std::min(sizeof word, workgroup.lds.size() - address));
  const uint64_t pending = word & low_bits(29), reload = word >> 32;
  if (!may_use_mbarriers(workgroup.dispatch.program) || address % sizeof word != 0 || reload > UINT16_MAX ||
      pending > reload)
    return fmt::format("LDS byte {}, which holds {}", address, word & low_bits(32));
  return fmt::format("the mbarrier at LDS byte {}, which expects {} arrivals and has received {} in phase {}", address,
                     reload + 1, reload - pending, word >> 29 & 7);
}

std::string describe_global_word(const GlobalMemory& memory, uint64_t address) {
  const Allocation* allocation = memory.nearest(address);
  if (allocation == nullptr || allocation->buffer == nullptr || !allocation->holds(address, 1))
    return fmt::format("address {:#x}", address);
  const DType& type = *allocation->buffer->dtype;
  const uint64_t index = (address - allocation->address) / type.bytes;
  return fmt::format("{}, which holds {}", allocation->buffer->element_name(index),
                     type.decode(type.bits_at(allocation->host(allocation->address + index * type.bytes))));
}

// The load that the wave keeps repeating, if that is all it does.
const Instruction* polling_load(const Program& program, const ResidentWave& wave) {
  if (wave.state != ResidentWave::State::running || wave.request.access.lanes == 0) return nullptr;
  if (wave.latest->effect == Effect::memory && wave.latest->memory.coherent) return wave.latest;
  const auto index = static_cast<uint32_t>(wave.latest - program.instructions.data());
  const Instruction* load = nullptr;
  for (const PollingLoop& loop : find_polling_loops(program)) {
    if (loop.first <= index && index <= loop.last && (load == nullptr || loop.load <= index))
      load = &program.instructions[loop.load];
  }
  return load;
}

std::string describe_poll(const Workgroup& workgroup, const ResidentWave& wave, const Instruction& load) {
  const uint64_t address = wave.request.access.address[std::countr_zero(wave.request.access.lanes)];
  const bool in_lds = load.memory.space == MemoryOp::Space::lds || space_of_flat(address) == MemoryOp::Space::lds;
  return fmt::format("polling at {} on {}", workgroup.dispatch.program.source_place(load).text(),
                     in_lds ? describe_lds_word(workgroup, address & low_bits(32))
                            : describe_global_word(workgroup.dispatch.memory, address));
}

std::string activity(const Workgroup& workgroup, const ResidentWave& wave) {
  if (wave.state == ResidentWave::State::done) return "ended";
  const std::string place = workgroup.dispatch.program.source_place(*wave.latest).text();
  if (wave.state == ResidentWave::State::running) return "looping at " + place;
  const bool is_named = wave.waits_in == BarrierScope::named;
  const bool is_cluster = wave.waits_in == BarrierScope::cluster;
  const Workgroup::Barrier& barrier =
      is_cluster ? workgroup.cluster.barrier : workgroup.barrier(is_named ? wave.joined_barrier : 0);
  const std::string which = is_named ? fmt::format("named barrier {}", wave.joined_barrier)
                                     : (is_cluster ? "the cluster barrier" : "the workgroup barrier");
  return fmt::format("waiting at {} for {}, which has {} of {} signals", place, which, barrier.signals,
                     barrier.members);
}

}  // namespace

void report_stuck(Cluster& cluster, std::string_view kind, const std::string& headline) {
  const Workgroup& workgroup =
      *std::ranges::find_if(cluster.workgroups, [](const Workgroup& member) { return member.live_waves() > 0; });
  std::map<std::string, std::vector<uint32_t>> waves_by_activity;
  std::vector<const Instruction*> places;
  for (const ResidentWave& wave : workgroup.waves) {
    const Instruction* load = polling_load(workgroup.dispatch.program, wave);
    auto& waves =
        waves_by_activity[load != nullptr ? describe_poll(workgroup, wave, *load) : activity(workgroup, wave)];
    if (waves.empty() && wave.state != ResidentWave::State::done)
      places.push_back(load != nullptr ? load : wave.latest);
    waves.push_back(wave.index_in_workgroup);
  }
  std::vector<std::string> groups;
  groups.reserve(waves_by_activity.size());
  for (const auto& [doing, waves] : waves_by_activity) {
    groups.push_back(fmt::format("wave{} {} {}", waves.size() > 1 ? "s" : "", fmt::join(waves, ", "), doing));
  }
  cluster.findings.add(kind, workgroup.dispatch.program, places,
                       [&] { return fmt::format("{} {}: {}", workgroup.name(), headline, join(groups, "; ")); });
}

}  // namespace wavecast

#include "tools/layout/conflicts.h"

namespace wavecast {
namespace {

layout::LdsGeneration generation_of(Target target) {
  using enum layout::LdsGeneration;
  return target == Target::gfx942 ? cdna3 : (target == Target::gfx950 ? cdna4 : cdna5);
}

}  // namespace

TileTransfer lds_transfer(const layout::RegisterLayout& given, const layout::LdsLayout& lds, int element_bits,
                          bool writes, const Arch& arch) {
  const layout::RegisterLayout tile = given.without_register_copies();
  const layout::LdsAccess access =
      writes ? plan_lds_access(tile, lds, lds.offset(), element_bits)
             : plan_lds_read(tile, lds, lds.offset(), element_bits, generation_of(arch.target));
  TileTransfer transfer{access.width() * element_bits / 8, access.transposing};
  if (transfer.bytes == 0) refuse("a lane must hold at least two 4-bit elements that are adjacent in LDS");
  const auto stride =
      static_cast<uint32_t>(std::max(int64_t{arch.lds.partition_bytes} * 8 / element_bits, lds.partition_size()));
  // Of the threads that hold copies, only the first writes.
  const uint32_t copies =
      writes ? layout::Elimination(concatenate(tile.reg, tile.thread())).redundant_inputs() >> tile.reg.size : 0;
  std::array<uint32_t, 64> addresses{};
  for (uint32_t step = 0; step < 1U << access.step.size; ++step) {
    if (!tile.shape.contains(tile.reg(access.registers(step << access.run_bits)))) continue;
    ++transfer.instructions;
    for (uint32_t wave = 0; wave < 1U << access.wave.size; ++wave) {
      LaneMask lanes = 0;
      for (uint32_t lane = 0; lane < 1U << access.lane.size; ++lane) {
        const uint64_t position = lds.position(access.step(step) ^ access.wave(wave) ^ access.lane(lane), stride);
        addresses.at(lane) = position * element_bits / 8;
        lanes |= ((wave << access.lane.size | lane) & copies) == 0 ? LaneMask{1} << lane : 0;
      }
      if (lanes != 0) transfer.cost += bank_cost(arch, addresses.data(), lanes, transfer.bytes, writes);
    }
  }
  return transfer;
}

}  // namespace wavecast

// The tensor data mover: its start-up latency and its rates.
#include "probe.h"

constexpr int kRows = 32, kColumns = 256;

// With no rows, a copy fills zeros and never goes to memory.
__device__ auto rows_of(const Probe& probe) {
  auto* data = reinterpret_cast<f32*>(fresh_memory(probe));
  return tdm::descriptor<1>(tensor(data, probe.footprint / (kColumns * sizeof(f32)), kColumns));
}

WAVECAST_KERNEL(1) round_trips(PROBE_ARGUMENTS) {
  __shared__ LdsTile<f32, 1, 32> tile;
  const auto rows = rows_of(PROBE);
  repeat(turns, [&] {
    tdm::load(tile, rows);
    tdm::wait<0>();
  });
}

WAVECAST_KERNEL(1) loads(PROBE_ARGUMENTS) {
  constexpr int kSlots = 8;
  __shared__ LdsRing<f32, kSlots, kRows, kColumns> ring;
  const auto rows = rows_of(PROBE);
  Walk walk{stride, footprint};
  unsigned slot = 0;
  repeat(turns, [&] {
    tdm::wait<kSlots - 1>();
    tdm::load(ring[slot++ % kSlots], rows.at(walk.next() / (kColumns * sizeof(f32)), 0));
  });
  tdm::wait<0>();
}

// Copies that only fill zeros follow a burst of loads. They start once the last load is under way, so what can be in
// flight overlaps with them. That shows the limit even where it is too high to slow a stream.
WAVECAST_KERNEL(1) loads_then_fills(PROBE_ARGUMENTS) {
  constexpr int kSlots = 8, kLoads = 16;
  __shared__ LdsRing<f32, kSlots, kRows, kColumns> ring;
  const auto rows = rows_of(PROBE);
  Walk walk{stride, footprint};
  unsigned slot = 0;
  const auto load_from = [&](unsigned offset) {
    tdm::load(ring[slot++ % kSlots], rows.at(offset / (kColumns * sizeof(f32)), 0));
  };
  repeat(turns, [&] {
    repeat(kLoads, [&] { load_from(walk.next()); });
    repeat(delay, [&] { load_from(footprint); });
    tdm::wait<0>();
  });
}

WAVECAST_KERNEL(1) stores(PROBE_ARGUMENTS) {
  __shared__ LdsTile<f32, kRows, kColumns> tile;
  const auto rows = rows_of(PROBE);
  tdm::load(tile, rows);
  tdm::wait<0>();
  repeat(turns, [&] {
    tdm::store(rows, tile);
    tdm::wait<3>();
  });
  tdm::wait<0>();
}

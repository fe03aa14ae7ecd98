// Barriers in LDS that count arrivals of waves and of TDM copies (gfx1250, sm_90).
#pragma once

#include "wavecast/workgroup.h"

namespace wave {

// Where a wave is in a ring of `kSlots` buffers: the slot, and the parity of its laps.
template <int kSlots>
struct PhaseCounter {
  int slot = 0, phase = 0;

  void advance() {
    const bool wraps = slot == kSlots - 1;
    slot = wraps ? 0 : slot + 1;
    phase ^= wraps;
  }
  // A producer waits for this on the barrier that frees a slot; on the first lap it passes at once.
  [[nodiscard]] int previous_phase() const { return phase ^ 1; }
};

// Declare it __shared__, init() it, then barrier(). Its phases are numbered 0, 1, 0, ...
// The members are templates so that a target without mbarriers objects only when one is used.
class Mbarrier {
 public:
  // Each phase ends after this many arrivals.
  template <class Used = void>
  void init(int arrivals) {
    require<Used>();
    if (thread_id() == 0) target::init_mbarrier(&word_, arrivals);
  }

  // One arrival for the calling wave, after its LDS loads and stores.
  template <class Used = void>
  void arrive() {
    require<Used>();
    target::arrive_on_mbarrier(&word_, lane_id() == 0);
  }

  // Until the phase of this parity has ended.
  template <class Used = void>
  void wait(int phase) {
    require<Used>();
    target::wait_on_mbarrier(&word_, phase & 1);
  }

 private:
  template <class Used>
  static void require() {
    static_assert(detail::kWhenUsed<target::kHasMbarriers, Used>, "mbarriers need gfx1250");
  }

  uint64_t word_;
};

}  // namespace wave

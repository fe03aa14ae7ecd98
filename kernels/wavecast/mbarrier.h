// Barriers in LDS that count arrivals of waves and of TDM copies (gfx1250).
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
    const auto pending = static_cast<uint64_t>(arrivals - 1);
    if (thread_id() == 0) word_ = pending << 32 | pending;
  }

  // One arrival for the calling wave, after its LDS loads and stores.
  template <class Used = void>
  void arrive() {
    require<Used>();
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup", "local");
    if (lane_id() == 0) (void)__builtin_amdgcn_ds_atomic_barrier_arrive_rtn_b64((detail::InLds<long>*)&word_, 1);
  }

  // Until the phase of this parity has ended.
  template <class Used = void>
  void wait(int phase) {
    require<Used>();
    constexpr int kPhaseBit = 29;
    const auto* state = (const volatile detail::InLds<uint32_t>*)&word_;
    while ((__builtin_amdgcn_readfirstlane(*state) >> kPhaseBit & 1) == (phase & 1)) __builtin_amdgcn_s_sleep(1);
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup", "local");
  }

 private:
  template <class Used>
  static void require() {
    static_assert(detail::kWhenUsed<target::kHasMbarriers, Used>, "mbarriers need gfx1250");
  }

  uint64_t word_;
};

}  // namespace wave

// Neighbouring lanes mostly reach neighbouring bytes, so an access is a few stretches of memory.
#pragma once

#include "isa/rows.h"

namespace wavecast {

// Calls `visit` with the first lane, the address and the length of each run of `lanes` whose bytes follow each other.
// With `joins_repeats`, a lane may also have the address of the one before it.
template <class Address, class Visit>
inline void for_each_run(const Address* addresses, LaneMask lanes, uint32_t bytes, bool joins_repeats, Visit visit) {
  LaneMask continuing = lanes & lanes << 1;
  if (continuing != 0) {
    continuing &= vectorized([=] {
      const Address step = bytes, other_step = joins_repeats ? 0 : bytes;
      // Nearly always all have the same step, and that needs no bit for each lane.
      const Address first_step = addresses[1] - addresses[0];
      const int count = lanes >> kLanesPerStep != 0 ? kMostLanes : kLanesPerStep;
      Address uneven = 0;
      for (int lane = 1; lane < count; ++lane) uneven |= (addresses[lane] - addresses[lane - 1]) ^ first_step;
      if (uneven == 0) return first_step == step || first_step == other_step ? ~LaneMask{0} : LaneMask{0};
      LaneMask mask = 0;
      for (int lane = 1; lane < count; ++lane) {
        const Address gap = addresses[lane] - addresses[lane - 1];
        mask |= static_cast<LaneMask>((gap == step) | (gap == other_step)) << lane;
      }
      return mask;
    });
  }
  LaneMask ends = lanes & ~(continuing >> 1);
  for_each_lane(lanes & ~continuing, [&](int lane) {
    const Address first = addresses[lane];
    visit(lane, first, uint64_t{static_cast<Address>(addresses[std::countr_zero(ends)] - first)} + bytes);
    ends &= ends - 1;
  });
}

}  // namespace wavecast

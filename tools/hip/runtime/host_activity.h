// Tells a program that goes from one call to the next from one that may be waiting for its streams by its own means.
#pragma once

#include <sys/types.h>

#include <cstdint>

namespace wavecast::hip {

class HostActivity {
 public:
  void leave_call();
  // The runtime may have been what it slept for.
  void forget_sleep() { seen_asleep_ = 0; }
  // Whether it has slept or computed for a while since. Being preempted is neither. Ask at intervals.
  bool has_turned_away();

 private:
  pid_t thread_ = 0;
  int64_t used_at_call_ = 0;  // nanoseconds of the process
  int seen_asleep_ = 0;
};

}  // namespace wavecast::hip

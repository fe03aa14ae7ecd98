// A launch that takes turns with the host or with other streams, each waiting for what the other writes.
//
// It stops on a thread of its own whenever it waits, and leaves what it has written. So it can never be run again, and
// has checks of its own, to which all of global memory is initialized.
#pragma once

#include <semaphore>
#include <thread>

#include "tools/hip/runtime/runtime.h"

namespace wavecast::hip {

class AlternatingRun {
 public:
  AlternatingRun(const Turn& turn, Launch launch, std::vector<MemoryRef> given);
  AlternatingRun(const AlternatingRun&) = delete;
  AlternatingRun& operator=(const AlternatingRun&) = delete;
  ~AlternatingRun();

  const std::vector<MemoryRef> given;
  std::atomic<bool> has_faulted = false;

  // Runs it until it waits again, or is over, which is returned. The caller has the memory lent.
  bool resume(bool may_wait);
  // Once it is over. Returns its accesses.
  std::vector<AccessRange> add_to(Report& report);

 private:
  struct Abandoned : std::exception {};

  void run();
  bool let_others_write();
  void publish();

  const Turn turn_;
  const Launch launch_;
  const std::vector<Buffer> buffers_;
  Execution execution_;
  LdsTally lds_;
  std::vector<AccessRange> ranges_;
  std::exception_ptr error_;
  bool may_wait_ = true, is_over_ = false, is_abandoned_ = false;
  std::binary_semaphore may_run_{0}, has_stopped_{0};
  std::thread thread_;
};

}  // namespace wavecast::hip

#include "tools/hip/runtime/host_activity.h"

#include <fmt/format.h>
#include <unistd.h>

#include <ctime>
#include <fstream>

namespace wavecast::hip {
namespace {

int64_t nanoseconds_used() {
  timespec used{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
  return used.tv_sec * 1'000'000'000 + used.tv_nsec;
}

bool is_awake(pid_t thread) {
  std::string line;
  std::getline(std::ifstream(fmt::format("/proc/self/task/{}/stat", thread)), line);
  // Its state follows its name.
  const size_t state = line.rfind(") ");
  return state != std::string::npos && (line[state + 2] == 'R' || line[state + 2] == 'D');
}

}  // namespace

void HostActivity::leave_call() {
  thread_ = gettid();
  used_at_call_ = nanoseconds_used();
  seen_asleep_ = 0;
}

bool HostActivity::has_turned_away() {
  // Once or twice it may only have been waiting to enter the runtime.
  constexpr int kMostTimesAsleep = 3;
  constexpr int64_t kMostNanoseconds = 5'000'000;
  if (seen_asleep_ > kMostTimesAsleep || nanoseconds_used() - used_at_call_ > kMostNanoseconds) return true;
  seen_asleep_ = is_awake(thread_) ? 0 : seen_asleep_ + 1;
  return false;
}

}  // namespace wavecast::hip

#include "tools/hip/session/progress.h"

#include <utility>

#include "support/input.h"
#include "support/printable.h"

namespace wavecast::hip {
namespace {

constexpr double kSecondsToJudge = 3, kLongLaunch = 20, kFirstLine = 10, kLineInterval = 30, kLargeLaunch = 0.5;

std::string duration_text(double seconds) {
  if (seconds < 120) return fmt::format("{:.0f} s", seconds);
  return seconds < 7200 ? fmt::format("{:.0f} minutes", seconds / 60) : fmt::format("{:.0f} hours", seconds / 3600);
}

}  // namespace

void Progress::begin_launch(const std::string& kernel) {
  kernel_ = &kernel;
  began_ = pass_began_ = seconds_();
  share_ = 0;
}

void Progress::within_launch(double share) {
  const double now = seconds_();
  // The checks have started it again.
  if (share < std::exchange(share_, share)) pass_began_ = now;
  const double taken = now - began_, in_pass = now - pass_began_, left = share > 0 ? in_pass * (1 - share) / share : 0;
  if (spent_ + taken < next_line_ || (share > 0 ? in_pass < kSecondsToJudge || left < kLongLaunch : taken < kFirstLine))
    return;
  next_line_ = spent_ + taken + kLineInterval;
  say(share > 0
          ? fmt::format("{} has run {:.1f}% of its workgroups in {}, and needs about {} more", *kernel_, 100 * share,
                        duration_text(taken), duration_text(left))
          : fmt::format("{} has run for {}, and is still in its first workgroups", *kernel_, duration_text(taken)),
      for_large_);
}

void Progress::end_launch() {
  const double taken = seconds_() - began_;
  ++launches_;
  spent_ += taken;
  spent_on_large_ += taken >= kLargeLaunch ? taken : 0;
  if (spent_ < std::max(next_line_, kFirstLine)) return;
  next_line_ = spent_ + kLineInterval;
  say(fmt::format("{} simulated in {}, the latest of {}", counted(launches_, "launch", "es"), duration_text(spent_),
                  *kernel_),
      2 * spent_on_large_ >= spent_ ? for_large_ : for_many_);
}

void Progress::say(const std::string& news, std::string& advice) {
  print_(for_terminal(fmt::format("wavecast: {}{}\n", news, std::exchange(advice, ""))));
}

}  // namespace wavecast::hip

#include "tools/hip/runtime/progress.h"

#include <utility>

#include "support/input.h"
#include "support/printable.h"
#include "tools/hip/runtime/entry.h"

namespace wavecast::hip {
namespace {

constexpr double kSecondsToJudge = 3, kLongLaunch = 20, kFirstLine = 10, kLineInterval = 30;

std::string duration_text(double seconds) {
  if (seconds < 120) return fmt::format("{:.0f} s", seconds);
  return seconds < 7200 ? fmt::format("{:.0f} minutes", seconds / 60) : fmt::format("{:.0f} hours", seconds / 3600);
}

}  // namespace

void Progress::begin_launch(const std::string& kernel) {
  kernel_ = &kernel;
  began_ = real_seconds();
  ++launches_;
}

void Progress::within_launch(double share) {
  const double taken = real_seconds() - began_, left = taken * (1 - share) / share;
  if (share <= 0 || taken < kSecondsToJudge || left < kLongLaunch || spent_ + taken < next_line_) return;
  next_line_ = spent_ + taken + kLineInterval;
  say(fmt::format("{} has run {:.1f}% of its workgroups in {}, and needs about {} more", *kernel_, 100 * share,
                  duration_text(taken), duration_text(left)));
}

void Progress::end_launch() {
  spent_ += real_seconds() - began_;
  if (spent_ < std::max(next_line_, kFirstLine)) return;
  next_line_ = spent_ + kLineInterval;
  say(fmt::format("{} simulated in {}, the latest of {}", counted(launches_, "launch", "es"), duration_text(spent_),
                  *kernel_));
}

void Progress::say(const std::string& news) {
  const char* advice =
      std::exchange(has_advised_, true)
          ? ""
          : "; with --max-run N, a launch of more than N wave instructions is predicted and not executed";
  (void)std::fputs(for_terminal(fmt::format("wavecast: {}{}\n", news, advice)).c_str(), stderr);
}

}  // namespace wavecast::hip

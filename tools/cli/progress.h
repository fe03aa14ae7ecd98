// A line on the terminal that shows a long job is alive. It stays away from pipes, logs and short jobs.
#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

namespace wavecast::cli {

class ProgressLine {
 public:
  // `whole` is what the share is of.
  explicit ProgressLine(std::string activity, std::string whole = "the workgroups");
  ~ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;

  void set_share(double share) { share_ = share; }

 private:
  void draw_until_done();

  std::string activity_, whole_;
  std::atomic<double> share_ = 0;
  std::mutex mutex_;
  std::condition_variable done_changed_;
  bool done_ = false;
  std::thread painter_;
};

}  // namespace wavecast::cli

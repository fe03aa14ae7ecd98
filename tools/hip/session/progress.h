// Lines for standard error while a program takes long. They are whole lines, since its own output goes there too.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace wavecast::hip {

class Progress {
 public:
  Progress(std::function<double()> seconds, std::function<void(const std::string&)> print)
      : seconds_(std::move(seconds)), print_(std::move(print)) {}

  void begin_launch(const std::string& kernel);
  void within_launch(double share);
  void end_launch();

 private:
  // Each advice is given once.
  void say(const std::string& news, std::string& advice);

  std::function<double()> seconds_;
  std::function<void(const std::string&)> print_;
  const std::string* kernel_ = nullptr;
  uint64_t launches_ = 0;
  double began_ = 0, pass_began_ = 0, share_ = 0, spent_ = 0, spent_on_large_ = 0;
  double next_line_ = 0;  // in seconds spent on launches
  std::string for_large_ =
      "; with --max-run N, a launch of more than N wave instructions is predicted and not executed";
  std::string for_many_ = "; most of that went to small ones, so let the program repeat less, or try --no-check";
};

}  // namespace wavecast::hip

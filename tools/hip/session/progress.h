// Lines on standard error while a program takes long. They are whole lines, since its own output goes there too.
#pragma once

#include <cstdint>
#include <string>

namespace wavecast::hip {

class Progress {
 public:
  void begin_launch(const std::string& kernel);
  void within_launch(double share);
  void end_launch();

 private:
  void say(const std::string& news);

  const std::string* kernel_ = nullptr;
  uint64_t launches_ = 0;
  double began_ = 0, spent_ = 0;
  double next_line_ = 0;  // in seconds spent on launches
  bool has_advised_ = false;
};

}  // namespace wavecast::hip

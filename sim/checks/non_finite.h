// Finds where a run first makes an infinity from finite values, and where it first makes a NaN from values that are
// none.
#pragma once

#include "sim/observer.h"

namespace wavecast {

// Its observers must all run on one thread.
class NonFiniteSearch {
 public:
  ObserverFactory observer_factory();
  [[nodiscard]] bool is_over(bool wants_nan) const { return wants_nan ? nan_.has_value() : infinity_.has_value(); }
  // `output` names an element that ended up infinite or NaN. Nothing is reported if the inputs already were.
  void report(const Program& program, const std::string& output, bool is_nan, Findings& warnings) const;

 private:
  class Watcher;
  struct Site {
    uint32_t pc;
    std::string text;
  };

  std::optional<Site> infinity_, nan_;
};

}  // namespace wavecast

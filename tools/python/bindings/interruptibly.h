// Long work that Ctrl-C can end. Python answers signals only on its own thread, so the work goes to another.
#pragma once

#include <nanobind/nanobind.h>

#include <functional>
#include <optional>

namespace wavecast::python {

// Other Python threads run meanwhile, and `on_poll` is called now and then. When a signal's handler or `on_poll`
// raises, the work is ended first.
void run_interruptibly(const std::function<void()>& work, const std::function<void()>& on_poll);

template <class Work>
auto interruptibly(const Work& work, const std::function<void()>& on_poll = nullptr) {
  std::optional<decltype(work())> result;
  run_interruptibly([&] { result.emplace(work()); }, on_poll);
  return std::move(*result);
}

}  // namespace wavecast::python

// When a GPU gets to each piece of work. Work of several streams overlaps while their shares of an engine fit together.
#pragma once

#include <algorithm>
#include <cmath>
#include <deque>

#include "models/prediction.h"

namespace wavecast {

// What of a GPU a piece of work takes up, and for how long.
struct WorkCost {
  enum class Engine : uint8_t { compute, to_device, to_host, to_peer, none };

  Engine engine = Engine::none;
  double microseconds = 0, share = 1;
};

// `from_host` is the bytes that the launch moves over the link to the host.
inline WorkCost cost_of_launch(const Arch& arch, uint64_t workgroups, const Occupancy& occupancy, const Timing& timing,
                               uint64_t from_host = 0) {
  const double units = arch.compute_units();
  const double of_slots = static_cast<double>(workgroups) / (occupancy.workgroups_per_cu * units);
  const double of_pipes = std::ranges::max(timing.utilization) * timing.active_units / units;
  const double on_link = static_cast<double>(from_host) / (1e3 * arch.links.host_gb_per_second);
  return {WorkCost::Engine::compute, std::max(timing.microseconds, on_link),
          std::min(1.0, std::max({of_slots, of_pipes, timing.roofline.share}))};
}

inline WorkCost cost_on_link(const Arch& arch, WorkCost::Engine engine, uint64_t bytes) {
  const double rate =
      engine == WorkCost::Engine::to_peer ? arch.links.peer_gb_per_second : arch.links.host_gb_per_second;
  return {engine, arch.links.copy_cycles / arch.clock.peak_mhz + static_cast<double>(bytes) / (1e3 * rate)};
}

class Engines {
 public:
  // Returns the start, at `ready` or later.
  double book(const WorkCost& cost, double ready) {
    if (cost.engine == WorkCost::Engine::none) return ready;
    std::deque<Booking>& booked = booked_[static_cast<int>(cost.engine)];
    double start = ready;
    while (start < busy_until_) {
      double taken = 0, first_end = INFINITY;
      for (const Booking& other : booked) {
        if (other.end <= start || other.start >= start + cost.microseconds) continue;
        first_end = std::min(first_end, other.end);
        taken = std::max(taken, load_at(booked, std::max(start, other.start)));
      }
      if (taken == 0 || taken + cost.share <= 1) break;
      start = first_end;
    }
    if (booked.size() == kMostKept) {
      // The two oldest become one, of their mean load.
      const auto work = [](const Booking& one) { return one.share * (one.end - one.start); };
      const double first = std::min(booked[0].start, booked[1].start), last = std::max(booked[0].end, booked[1].end);
      booked[1] = {first, last, last > first ? (work(booked[0]) + work(booked[1])) / (last - first) : 0};
      booked.pop_front();
    }
    booked.push_back({start, start + cost.microseconds, cost.share});
    busy_until_ = std::max(busy_until_, start + cost.microseconds);
    return start;
  }

 private:
  static constexpr size_t kMostKept = 256;

  struct Booking {
    double start, end, share;
  };

  static double load_at(const std::deque<Booking>& booked, double time) {
    double load = 0;
    for (const Booking& one : booked) load += one.start <= time && time < one.end ? one.share : 0;
    return load;
  }

  std::array<std::deque<Booking>, static_cast<int>(WorkCost::Engine::none)> booked_;
  double busy_until_ = 0;
};

}  // namespace wavecast

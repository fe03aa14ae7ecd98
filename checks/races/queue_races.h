// Races between launches and copies that no queue, event or wait of the host orders.
#pragma once

#include <list>

#include "checks/races/launch_accesses.h"
#include "sim/device.h"

namespace wavecast {

struct QueuedWork {
  std::string name;
  std::shared_ptr<const Program> program;  // whose instructions own the ranges; null unless it is a launch
  std::shared_ptr<const std::vector<AccessRange>> ranges;  // of buffers, in the order of their starts
  std::vector<Location> origin;                            // where the host queued it
  std::vector<std::shared_ptr<const void>> owners;         // of the buffers, if they could go before the record does

  [[nodiscard]] std::vector<Location> locations_of(const AccessRange& range) const;
};

std::string_view describe(AccessRange::Kind kind);

// In a hand-off the later has waited for a flag of the earlier.
enum class Meeting : uint8_t { none, race, hand_off };

// For work that nothing else orders.
Meeting find_races_between(const QueuedWork& earlier, const QueuedWork& later, std::vector<Finding>& findings);

class QueueRaces {
 public:
  struct Record {
    QueuedWork work;
    sim::QueueOrder order;
  };

  // Reports its races with the work that was added before. `settled` is what nothing later can overlap.
  // Returns the work whose flags it has waited for, and which its queue therefore follows from now on.
  std::vector<sim::QueueOrder> add(QueuedWork work, const sim::QueueOrder& order, const sim::Event& settled,
                                   std::vector<Finding>& findings);
  void forget(const sim::Event& settled);
  // By queue, in order. Of work that touches the same bytes in the same way, only the latest is kept.
  [[nodiscard]] const std::map<sim::Queue, std::list<Record>>& unsettled() const { return records_; }

 private:
  std::map<sim::Queue, std::list<Record>> records_;
};

}  // namespace wavecast

// Streams, and the order in which their work is carried out.
//
// Work runs as soon as it is given, on the caller's thread, unless it must wait for a host function or for a value in
// memory. So the host's calls fix one legal order, and the checks tell whether any other could differ. Time is kept
// apart from that: each piece gets its place on the simulated GPU's engines.
//
// Through the program's own flags and locks, its threads may learn that a host function has begun, and so that the work
// before it is over. A host function therefore starts as late as it can: whatever the host has done by then, it has
// done without knowing that.
#pragma once

#include <list>

#include "tools/hip/runtime/host_activity.h"
#include "tools/hip/runtime/work.h"

namespace wavecast::hip {

class Runtime;
class AlternatingRun;
struct Capture;

// What a kernel that waits for a value keeps from one attempt to the next.
struct Attempts {
  double seconds_needed = 0;  // for which the host has done without it
  std::shared_ptr<AlternatingRun> begun;
  bool has_changed_memory = false;  // in the latest
  bool has_written_to_host = false;
};

// The end of a piece of work.
struct Milestone {
  bool is_done = false;
  sim::Event clock;
  double microseconds = 0;
};
using Mark = std::shared_ptr<const Milestone>;

inline bool are_done(const std::vector<Mark>& marks) {
  return std::ranges::all_of(marks, [](const Mark& mark) { return !mark || mark->is_done; });
}

}  // namespace wavecast::hip

// HIP's headers name the types behind their handles.
struct ihipStream_t : std::enable_shared_from_this<ihipStream_t> {
  int device = 0, priority = 0;
  unsigned flags = 0;
  bool is_null = false, is_blocking = false;  // a blocking stream and its device's null stream wait for each other
  std::vector<uint32_t> cu_mask;
  uint32_t number = 0;
  wavecast::sim::Queue queue{};
  wavecast::hip::Mark last;  // null before its first work
  std::shared_ptr<wavecast::hip::Capture> capture;
  // For the graphs that it launches, by device and rank. Each launch ends before the next begins, so all share them.
  std::map<std::pair<int, uint32_t>, std::shared_ptr<ihipStream_t>> branches;
};

namespace wavecast::hip {

using Stream = ihipStream_t;

class Streams {
 public:
  explicit Streams(Runtime& runtime) : runtime_(runtime) {}

  Stream& create(int device, bool is_blocking);
  // Work that it has been given still runs.
  void destroy(Stream& stream);
  [[nodiscard]] bool exists(const Stream* stream) const { return all_.contains(stream); }
  [[nodiscard]] const std::map<const Stream*, std::shared_ptr<Stream>>& all() const { return all_; }

  // The first on its own device is the stream itself.
  Stream& branch(Stream& stream, int device, uint32_t rank);

  // The work follows the stream's earlier work, and `after`.
  Mark enqueue(Stream& stream, Work work, Site site, std::vector<Mark> after = {}, bool is_node = false);
  // What a wait for the stream waits for.
  [[nodiscard]] std::vector<Mark> ends_of(const Stream& stream) const;
  [[nodiscard]] std::vector<Mark> ends_of_device(int device) const;

  // The host waits. Other threads may enter the runtime meanwhile.
  void wait(const std::vector<Mark>& marks);
  // Whether they are over in simulated time. If so the host knows it; if not, some of that time passes.
  bool query(const std::vector<Mark>& marks);
  // The host has seen a flag that this work has set.
  void learn_of(const sim::QueueOrder& order);
  // Starts the host functions that these follow, and gives them a moment to end.
  void hurry(const std::vector<Mark>& marks);
  void end_call();
  // Beyond what the host has waited for: the work that this thread may know to be over, and that which all of them may.
  [[nodiscard]] const sim::Event& known_to_caller() const;
  [[nodiscard]] const sim::Event& known_to_all() const { return known_to_all_; }
  [[nodiscard]] bool is_idle() const { return waiting_.empty(); }

 private:
  struct Operation {
    std::shared_ptr<Stream> stream;
    Work work;
    Site site;
    std::vector<Mark> after;
    std::shared_ptr<Milestone> end;
    double ready = 0;  // in simulated time
    bool is_node = false, is_running = false;
    double first_tried = 0, next_try = 0, began_running = 0, needed_since = 0;  // in real seconds
    int looks = 0;                                                              // that the retrier has had at it
    Attempts attempts;

    [[nodiscard]] bool is_held_back() const { return std::holds_alternative<HostWork>(work) && !is_running; }
  };

  void run_what_can();
  // Returns whether it is over.
  bool try_to_run(Operation& operation);
  void finish(Operation& operation, Outcome outcome);
  void try_host_function(Operation& operation);
  [[nodiscard]] bool is_in_short_host_function() const;
  void set_needed(const std::vector<Mark>& marks);
  // The host may have learnt that this is over, by means that cannot be seen.
  void hint(const sim::Event& event);
  void follow_writers(Operation& operation, uint64_t address);
  void keep_trying();
  [[nodiscard]] bool has_patience_for(const Operation& operation) const;
  void settle(const sim::Event& event);

  Runtime& runtime_;
  std::map<const Stream*, std::shared_ptr<Stream>> all_;
  std::list<Operation> waiting_;
  std::map<int, Milestone> destroyed_;  // by device: the end of the work of streams that are gone
  std::map<int, std::vector<Mark>> destroyed_blocking_;
  std::map<sim::Queue, double> busy_until_;
  Mark hinted_ = std::make_shared<Milestone>(Milestone{true});
  sim::Event known_to_all_;
  std::vector<Mark> before_host_memory_;  // what work on the host's memory waits for, of the present call
  HostActivity activity_;
  uint32_t created_ = 0;
  bool is_running_work_ = false, has_retrier_ = false;
  double host_stuck_since_ = 0;
};

}  // namespace wavecast::hip

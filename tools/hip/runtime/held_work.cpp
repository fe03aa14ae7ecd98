// The part of Streams that deals with what cannot run at once: host functions, and waits for a value.
#include <ranges>
#include <thread>
#include <unordered_set>

#include "tools/hip/runtime/runtime.h"

namespace wavecast::hip {
namespace {

constexpr std::chrono::microseconds kRetryInterval{500};

thread_local const sim::Event* known_to_host_function = nullptr;

}  // namespace

const sim::Event& Streams::known_to_caller() const {
  return known_to_host_function != nullptr ? *known_to_host_function : hinted_->clock;
}

void Streams::hint(const sim::Event& event) {
  Milestone more = *hinted_;
  more.clock.join(event);
  if (more.clock == hinted_->clock) return;
  hinted_ = std::make_shared<Milestone>(std::move(more));
  if (std::ranges::any_of(waiting_, &Operation::is_running)) return;
  known_to_all_ = hinted_->clock;
  runtime_.watch.renew();
}

bool Streams::is_in_short_host_function() const {
  constexpr double kShortSeconds = 0.02;
  return std::ranges::any_of(waiting_, [](const Operation& one) {
    return one.is_running && real_seconds() - one.began_running < kShortSeconds;
  });
}

// They run one at a time if they can, because pages are open to all threads or to none.
void Streams::try_host_function(Operation& operation) {
  if (operation.needed_since == 0 || is_in_short_host_function()) return keep_trying();
  operation.is_running = true;
  operation.began_running = real_seconds();
  known_to_all_ = runtime_.device.record(operation.stream->queue);
  hint(known_to_all_);
  runtime_.watch.renew(HostWatch::Change::any);
  std::thread([this, &operation, known = known_to_all_] {
    known_to_host_function = &known;
    const auto began = std::chrono::steady_clock::now();
    std::get<HostWork>(operation.work).call();
    const std::chrono::duration<double, std::micro> taken = std::chrono::steady_clock::now() - began;
    const Entry entry;
    constexpr double kLeastCounted = 1000;
    operation.is_running = false;
    finish(operation, {"host function", {.microseconds = taken.count() < kLeastCounted ? 0 : taken.count()}});
    if (std::ranges::none_of(waiting_, &Operation::is_running)) known_to_all_ = hinted_->clock;
    runtime_.watch.renew();
    run_what_can();
  }).detach();
}

void Streams::set_needed(const std::vector<Mark>& marks) {
  std::unordered_set<Mark> needed(marks.begin(), marks.end());
  bool has_new = false;
  for (Operation& operation : std::views::reverse(waiting_)) {
    if (operation.needed_since != 0 || !needed.contains(operation.end)) continue;
    needed.insert(operation.after.begin(), operation.after.end());
    operation.needed_since = real_seconds();
    has_new |= operation.is_held_back();
  }
  if (has_new) run_what_can();
}

void Streams::hurry(const std::vector<Mark>& marks) {
  set_needed(marks);
  while (is_in_short_host_function()) Entry::step_aside(kRetryInterval);
}

void Streams::end_call() {
  // Each call looks over all the work that waits.
  constexpr size_t kMostWaiting = 256;
  if (waiting_.empty()) return before_host_memory_.clear();
  std::vector<Mark> marks = std::exchange(before_host_memory_, {});
  if (waiting_.size() > kMostWaiting) {
    for (const Operation& operation : waiting_) marks.push_back(operation.end);
  }
  hurry(marks);
  activity_.leave_call();
}

void Streams::keep_trying() {
  if (std::exchange(has_retrier_, true)) return;
  std::thread([this] {
    // The host may wait in a loop of calls.
    constexpr int kMostLooks = 400;
    const Entry entry;
    const auto is_open = [](const Operation& one) { return one.first_tried != 0 || one.is_held_back(); };
    const auto is_due = [](const Operation& one) {
      if (one.is_held_back()) return one.needed_since != 0 && are_done(one.after);
      return one.first_tried != 0 && one.next_try <= real_seconds();
    };
    while (std::ranges::any_of(waiting_, is_open)) {
      Entry::step_aside(kRetryInterval);
      const bool may_be_awaited = !is_in_short_host_function() && activity_.has_turned_away();
      for (Operation& operation : waiting_) {
        if (operation.needed_since == 0 && (may_be_awaited || ++operation.looks > kMostLooks))
          operation.needed_since = real_seconds();
      }
      if (std::ranges::any_of(waiting_, is_due)) run_what_can();
    }
    has_retrier_ = false;
  }).detach();
}

}  // namespace wavecast::hip

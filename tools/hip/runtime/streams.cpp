#include "tools/hip/runtime/streams.h"

#include "support/host/memory_limits.h"
#include "tools/hip/runtime/kernels.h"
#include "tools/hip/runtime/reach.h"
#include "tools/hip/runtime/runtime.h"
#include "tools/hip/runtime/transfers.h"

namespace wavecast::hip {
namespace {

Milestone joined(const std::vector<Mark>& marks) {
  Milestone all{true};
  for (const Mark& mark : marks) {
    if (!mark) continue;
    all.clock.join(mark->clock);
    all.microseconds = std::max(all.microseconds, mark->microseconds);
  }
  return all;
}

sim::Event end_of(const sim::QueueOrder& order) {
  sim::Event end{std::vector<uint64_t>(static_cast<size_t>(order.queue) + 1)};
  end.launches.back() = order.number;
  end.join(order.start);
  return end;
}

}  // namespace

Stream& Streams::create(int device, bool is_blocking) {
  const std::shared_ptr<Stream> stream(new Stream, [this](const Stream* gone) {
    if (gone->last)
      destroyed_[gone->device] = joined({gone->last, std::make_shared<Milestone>(destroyed_[gone->device])});
    runtime_.device.retire_queue(gone->queue);
    delete gone;
  });
  stream->device = device;
  stream->is_blocking = is_blocking;
  stream->number = created_++;
  stream->queue = runtime_.device.create_queue();
  return *(all_[stream.get()] = stream);
}

void Streams::destroy(Stream& stream) {
  // The null stream's later work still follows that of a blocking one.
  if (stream.is_blocking && stream.last) {
    std::vector<Mark>& ends = destroyed_blocking_[stream.device];
    ends.push_back(stream.last);
    if (are_done(ends)) ends = {std::make_shared<Milestone>(joined(ends))};
  }
  stream.capture = nullptr;
  for (const auto& [place, branch] : stream.branches) all_.erase(branch.get());
  all_.erase(&stream);
}

Stream& Streams::branch(Stream& stream, int device, uint32_t rank) {
  if (device == stream.device && rank == 0) return stream;
  std::shared_ptr<Stream>& branch = stream.branches[{device, rank}];
  if (!exists(branch.get())) branch = create(device, false).shared_from_this();
  return *branch;
}

std::vector<Mark> Streams::ends_of(const Stream& stream) const {
  std::vector<Mark> ends = {stream.last};
  if (stream.is_blocking) ends.push_back(runtime_.gpus[stream.device].null_stream->last);
  if (!stream.is_null) return ends;
  if (const auto gone = destroyed_blocking_.find(stream.device); gone != destroyed_blocking_.end())
    ends.insert(ends.end(), gone->second.begin(), gone->second.end());
  for (const auto& [handle, other] : all_) {
    if (other->is_blocking && other->device == stream.device) ends.push_back(other->last);
  }
  return ends;
}

std::vector<Mark> Streams::ends_of_device(int device) const {
  std::vector<Mark> ends;
  for (const auto& [handle, stream] : all_) {
    if (stream->device == device) ends.push_back(stream->last);
  }
  for (const Operation& operation : waiting_) {
    if (operation.stream->device == device) ends.push_back(operation.end);
  }
  if (destroyed_.contains(device)) ends.push_back(std::make_shared<Milestone>(destroyed_.at(device)));
  return ends;
}

Mark Streams::enqueue(Stream& stream, Work work, Site site, std::vector<Mark> after, bool is_node) {
  std::ranges::move(ends_of(stream), std::back_inserter(after));
  after.push_back(hinted_);
  // Only once it has run can the host's touches of its memory be seen.
  if (!are_done(after) && runtime_.settings.check && names_host_memory(runtime_, work))
    before_host_memory_.insert(before_host_memory_.end(), after.begin(), after.end());
  const auto end = std::make_shared<Milestone>();
  stream.last = end;
  waiting_.push_back({stream.shared_from_this(), std::move(work), site, std::move(after), end, host_time(), is_node});
  run_what_can();
  return end;
}

void Streams::run_what_can() {
  if (std::exchange(is_running_work_, true)) return;
  for (bool has_progressed = true; has_progressed && !waiting_.empty();) {
    has_progressed = false;
    for (auto operation = waiting_.begin(); operation != waiting_.end();) {
      const bool is_over =
          operation->end->is_done || (!operation->is_running && are_done(operation->after) && try_to_run(*operation));
      has_progressed |= is_over;
      operation = is_over ? waiting_.erase(operation) : std::next(operation);
    }
    if (has_progressed) {
      host_stuck_since_ = 0;
      activity_.forget_sleep();
      Entry::wake_all();
    }
  }
  is_running_work_ = false;
}

// Only another stream or the host can end such a wait, and neither can be seen to have given up.
bool Streams::has_patience_for(const Operation& operation) const {
  constexpr double kWhileHostWaits = 5, kAtAll = 60;
  const double now = real_seconds();
  return (host_stuck_since_ == 0 || now - host_stuck_since_ < kWhileHostWaits) &&
         (operation.first_tried == 0 || now - operation.first_tried < kAtAll);
}

bool Streams::try_to_run(Operation& operation) {
  if (operation.first_tried != 0 && real_seconds() < operation.next_try && host_stuck_since_ != 0) return false;
  const Stream& stream = *operation.stream;
  const Milestone start = joined(operation.after);
  runtime_.device.wait(stream.queue, start.clock);
  operation.ready = std::max({operation.ready, start.microseconds, operation.first_tried != 0 ? host_time() : 0});
  if (std::holds_alternative<HostWork>(operation.work)) {
    try_host_function(operation);
    return false;
  }
  Attempts& attempts = operation.attempts;
  const Turn turn{runtime_, stream, operation.site, has_patience_for(operation), attempts};
  std::optional<Outcome> outcome = Outcome{};
  const double began = real_seconds();
  attempts.seconds_needed = operation.needed_since != 0 ? began - operation.needed_since : 0;
  try {
    if (const auto* launch = std::get_if<KernelWork>(&operation.work)) {
      if (runtime_.failure == hipSuccess) outcome = run_kernel(turn, *launch);
    } else {
      outcome = transfer(turn, operation.work);
    }
  } catch (const InputError& error) {
    runtime_.give_up(error.what(), operation.site);
  } catch (const std::bad_alloc&) {
    runtime_.give_up(out_of_memory_message(), operation.site);
  }
  if (!outcome) {
    if (operation.first_tried == 0) operation.first_tried = began;
    operation.next_try = 2 * real_seconds() - began;
    if (std::exchange(attempts.has_changed_memory, false)) {
      operation.first_tried = operation.next_try = real_seconds();
      if (host_stuck_since_ != 0) host_stuck_since_ = real_seconds();
      if (attempts.has_written_to_host) hint(runtime_.device.record(stream.queue));
    }
    keep_trying();
    return false;
  }
  if (const auto* value = std::get_if<ValueWork>(&operation.work);
      value != nullptr && value->action != ValueWork::Action::write)
    follow_writers(operation, value->address);
  finish(operation, std::move(*outcome));
  // The host has read its flags unseen.
  if (attempts.has_written_to_host) hint(operation.end->clock);
  return true;
}

void Streams::finish(Operation& operation, Outcome outcome) {
  const Stream& stream = *operation.stream;
  CheckedDevice& device = runtime_.device;
  if (outcome.accesses.ranges && runtime_.settings.check) {
    outcome.accesses.origin = {operation.site.location()};
    runtime_.watch.add(outcome.accesses);
    std::vector<Finding> races;
    for (const sim::QueueOrder& followed : device.queue_races().add(
             std::move(outcome.accesses), device.take_turn(stream.queue), device.synchronized(), races))
      device.wait(stream.queue, end_of(followed));
    for (Finding& race : races) {
      if (operation.is_node) race.message += ", or an edge of the graph must join the nodes";
      runtime_.spool.report(race, outcome.record);
    }
  }
  const double start = runtime_.gpus[stream.device].engines.book(outcome.cost, operation.ready);
  const double end = busy_until_[stream.queue] = start + outcome.cost.microseconds;
  *operation.end = {true, device.record(stream.queue), end};
  if (!outcome.kind.empty())
    runtime_.spool.add_span(
        {operation.site, stream.device, stream.number, start, end, outcome.kind, outcome.bytes, outcome.record});
}

void Streams::follow_writers(Operation& operation, uint64_t address) {
  for (const auto& [queue, records] : runtime_.device.queue_races().unsettled()) {
    for (const QueueRaces::Record& record : records) {
      if (std::ranges::none_of(*record.work.ranges, [&](const AccessRange& range) {
            return range.kind != AccessRange::Kind::read &&
                   address - range.buffer->address - range.first < range.end - range.first;
          }))
        continue;
      runtime_.device.wait(operation.stream->queue, end_of(record.order));
      operation.ready = std::max(operation.ready, busy_until_[queue]);
    }
  }
}

void Streams::settle(const sim::Event& event) {
  const sim::Event before = runtime_.device.synchronized();
  runtime_.device.synchronize(event);
  if (before == runtime_.device.synchronized()) return;
  runtime_.device.queue_races().forget(runtime_.device.synchronized());
  runtime_.watch.renew();
}

void Streams::learn_of(const sim::QueueOrder& order) {
  advance_host_time(busy_until_[order.queue]);
  settle(end_of(order));
}

void Streams::wait(const std::vector<Mark>& marks) {
  if (!are_done(marks)) set_needed(marks);
  while (!are_done(marks)) {
    if (host_stuck_since_ == 0 || std::ranges::any_of(waiting_, &Operation::is_running))
      host_stuck_since_ = real_seconds();
    Entry::step_aside(std::chrono::milliseconds(100));
  }
  if (!waiting_.empty()) activity_.leave_call();
  const Milestone end = joined(marks);
  advance_host_time(end.microseconds);
  settle(end.clock);
  runtime_.surface_failure();
}

bool Streams::query(const std::vector<Mark>& marks) {
  constexpr double kLeastMicroseconds = 1;
  if (!are_done(marks)) {
    set_needed(marks);
    Entry::step_aside(std::chrono::microseconds(10));
    return false;
  }
  if (const double left = joined(marks).microseconds - host_time(); left > 0) {
    advance_host_time(host_time() + std::max(kLeastMicroseconds, left / 16));
    return false;
  }
  wait(marks);
  return true;
}

}  // namespace wavecast::hip

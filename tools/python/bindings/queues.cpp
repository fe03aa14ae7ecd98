// What the streams of a Python program are made of: the order of their work, its time, and its races.
#include <bit>
#include <boost/container_hash/hash.hpp>

#include "checks/races/queue_races.h"
#include "driver/report.h"
#include "models/overlap.h"
#include "report/json.h"
#include "sim/memory/journal.h"
#include "tools/python/bindings/bindings.h"

namespace wavecast::python {
namespace {

Location host_line(const std::string& file, int line) { return {{file, line}, {file, line}, {}}; }

QueuedWork finished_work(QueuedWork work, std::vector<AccessRange> ranges) {
  std::ranges::stable_sort(ranges, {}, &AccessRange::start);
  work.ranges = std::make_shared<const std::vector<AccessRange>>(std::move(ranges));
  return work;
}

// The job must still be there. The result keeps only its buffers' names and shapes.
QueuedWork accesses_of_launch(const Report& report, const std::string& file, int line) {
  const Kernel& kernel = report.inspection.kernel;
  QueuedWork work{.name = quote(kernel.name), .program = kernel.program, .origin = {host_line(file, line)}};
  std::vector<AccessRange> ranges = report.accesses ? *report.accesses : std::vector<AccessRange>();
  std::erase_if(ranges, [](const AccessRange& range) { return !range.buffer->borrowed; });
  std::map<const Buffer*, std::shared_ptr<Buffer>> copies;
  for (AccessRange& range : ranges) {
    const Buffer& own = *range.buffer;
    std::shared_ptr<Buffer>& copy = copies[&own];
    if (!copy) work.owners.push_back(copy = std::make_shared<Buffer>(Buffer{own.name, own.dtype, own.shape}));
    range.memory = own.borrowed->data().data();
    range.buffer = copy.get();
  }
  return finished_work(std::move(work), std::move(ranges));
}

using Extents = std::vector<uint64_t>;
using Touched = std::tuple<std::string, uintptr_t, int64_t, std::string, uint64_t, Extents, Extents, uint64_t, bool>;

// Adds a range for each run of bytes. `first` has the array's first element.
void add_runs(AccessRange first, const Extents& shape, const Extents& strides, std::vector<AccessRange>& ranges) {
  std::multimap<uint64_t, uint64_t> axes;
  for (size_t i = 0; i < shape.size(); ++i) axes.emplace(strides[i], shape[i]);
  std::vector<AccessRange> runs = {first};
  for (const auto& [stride, extent] : axes) {
    if (runs.size() == 1 && stride <= runs[0].end - runs[0].first) {
      runs[0].end += stride * (extent - 1);
      continue;
    }
    for (size_t i = 0, inner = runs.size(); i < inner * (extent - 1); ++i) {
      runs.push_back(runs[i]);
      runs.back().first += stride;
      runs.back().end += stride;
    }
  }
  ranges.insert(ranges.end(), runs.begin(), runs.end());
}

QueuedWork accesses_of_arrays(const std::string& name, const std::string& file, int line,
                              const std::vector<Touched>& arrays) {
  QueuedWork work{.name = name, .origin = {host_line(file, line)}};
  std::vector<AccessRange> ranges;
  for (const auto& [array, start, size, dtype, offset, shape, strides, width, writes] : arrays) {
    const DType& type = DType::named(dtype);
    const auto buffer = std::make_shared<Buffer>(Buffer{array, &type, {size / type.bytes}});
    work.owners.push_back(buffer);
    add_runs({std::bit_cast<const uint8_t*>(start), buffer.get(), 0,
              writes ? AccessRange::Kind::write : AccessRange::Kind::read, offset, offset + width},
             shape, strides, ranges);
  }
  return finished_work(std::move(work), std::move(ranges));
}

// By each one's start: whether it is written, and a hash of its ranges.
std::map<uintptr_t, std::pair<bool, size_t>> allocations_of(const QueuedWork& work) {
  std::map<uintptr_t, std::pair<bool, size_t>> allocations;
  for (const AccessRange& range : *work.ranges) {
    auto& [is_written, hash] = allocations[std::bit_cast<uintptr_t>(range.memory)];
    is_written |= range.kind != AccessRange::Kind::read;
    boost::hash_combine(hash, std::tuple(range.first, range.end, range.kind, range.is_flag));
  }
  return allocations;
}

std::pair<bool, std::vector<Finding>> meet(const QueuedWork& later, const QueuedWork& earlier) {
  std::vector<Finding> races;
  const bool has_handed_off = find_races_between(earlier, later, races) == Meeting::hand_off;
  return {has_handed_off, std::move(races)};
}

WorkCost cost_of_report(const Report& report) {
  if (!report.timing) return {};
  return cost_of_launch(report.inspection.arch, volume(report.grid), report.inspection.occupancy, *report.timing);
}

void wait_for_turn(sim::Device& device, uint32_t queue, const sim::QueueOrder& turn) {
  const auto index = static_cast<size_t>(turn.queue);
  sim::Event end = turn.start;
  end.launches.resize(std::max(end.launches.size(), index + 1));
  end.launches[index] = turn.number;
  device.wait(sim::Queue{queue}, end);
}

void bind_order(nb::module_& module) {
  const nb::class_<sim::Event> event(module, "Event");
  nb::class_<sim::QueueOrder>(module, "Turn")
      .def("follows",
           [](const sim::QueueOrder& own, const sim::QueueOrder& other) { return other.is_over_at(own.start); });
  using sim::Device, sim::Queue;
  nb::class_<Device>(module, "Device")
      .def(nb::init<const Arch&>(), nb::keep_alive<1, 2>())
      .def("create_queue", [](Device& device) { return static_cast<uint32_t>(device.create_queue()); })
      .def("record", [](const Device& device, uint32_t queue) { return device.record(Queue{queue}); })
      .def("wait", [](Device& device, uint32_t queue, const sim::Event& end) { device.wait(Queue{queue}, end); })
      .def("wait_for_turn", wait_for_turn)
      .def("synchronize", [](Device& device, const sim::Event& end) { device.synchronize(end); })
      .def("take_turn", [](Device& device, uint32_t queue) { return device.take_turn(Queue{queue}); })
      .def("is_over",
           [](const Device& device, const sim::QueueOrder& turn) { return turn.is_over_at(device.synchronized()); });
}

void bind_costs(nb::module_& module) {
  nb::enum_<WorkCost::Engine>(module, "Engine")
      .value("compute", WorkCost::Engine::compute)
      .value("to_device", WorkCost::Engine::to_device)
      .value("to_host", WorkCost::Engine::to_host)
      .value("to_peer", WorkCost::Engine::to_peer);
  nb::class_<WorkCost>(module, "Cost")
      .def(nb::init<WorkCost::Engine, double, double>())
      .def_ro("engine", &WorkCost::engine)
      .def_ro("microseconds", &WorkCost::microseconds)
      .def_static("of_launch", cost_of_report)
      .def_static("on_link", cost_on_link);
  nb::class_<Engines>(module, "Engines").def(nb::init()).def("book", &Engines::book);
}

}  // namespace

void bind_queues(nb::module_& module) {
  bind_order(module);
  bind_costs(module);
  nb::class_<Finding>(module, "Finding")
      .def("__init__",
           [](Finding* made, std::string_view kind, std::string message, const std::string& file, int line) {
             new (made) Finding{finding_kind_named(kind).value(), std::move(message), {host_line(file, line)}};
           })
      .def("json", [](const Finding& finding) { return format_json(finding_json(finding)); })
      .def("is_ignored",
           [](const Finding& finding, const std::vector<std::string>& rules) {
             std::vector<Finding> list = {finding};
             return remove_ignored(parse_rules(rules), {}, list) != 0;
           })
      .def("add_to", [](const Finding& finding, Report& report) { add_if_new(finding, report.findings); });
  nb::class_<QueuedWork>(module, "Accesses")
      .def_static("of_launch", accesses_of_launch)
      .def_static("of_arrays", accesses_of_arrays)
      .def_prop_ro("allocations", allocations_of)
      .def("meet", meet);
}

}  // namespace wavecast::python

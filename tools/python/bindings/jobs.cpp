// Jobs: read from a file or put together, given the caller's memory, and run.
#include <fmt/ranges.h>

#include <future>

#include "sim/borrowed_memory.h"
#include "tools/driver.h"
#include "tools/library/library.h"
#include "tools/python/bindings/bindings.h"

namespace wavecast::python {
namespace {

// Name, index of the buffer or -1, bits and size.
using ArgumentTuple = std::tuple<std::string, int, uint64_t, uint32_t>;
// Name, dtype, shape, host address, whether it is writable, unwritten, and must keep its address.
using BufferTuple = std::tuple<std::string, std::string, std::vector<int64_t>, uintptr_t, bool, bool, bool>;

void borrow(Buffer& buffer, uintptr_t address, bool writable, bool unwritten) {
  buffer.initial = unwritten ? Buffer::Initial::unwritten : Buffer::Initial::loaded;
  buffer.borrowed = std::make_shared<BorrowedMemory>(
      buffer.name, std::span(std::bit_cast<uint8_t*>(address), buffer.bytes()), writable);
}

Job make_job(const Arch& arch, const Kernel& kernel, const std::array<Dim3, 3>& grid_block_cluster,
             uint64_t dynamic_lds, const std::vector<BufferTuple>& buffers,
             const std::vector<ArgumentTuple>& arguments) {
  Job job;
  job.arch = arch;
  for (const auto& [name, dtype, shape, address, writable, unwritten, pinned] : buffers) {
    Buffer& buffer =
        job.buffers.emplace_back(Buffer{.name = name, .dtype = &DType::named(dtype, arch.target), .shape = shape});
    if (address != 0) borrow(buffer, address, writable, unwritten);
    buffer.address = pinned ? address : 0;
  }
  const auto& [grid, block, cluster] = grid_block_cluster;
  Launch& launch = job.launches.emplace_back(Launch{kernel, grid, block, cluster, dynamic_lds});
  for (const auto& [name, buffer, bits, size] : arguments)
    launch.arguments.push_back({name, buffer < 0 ? nullptr : &job.buffers.at(buffer), bits, size});
  return job;
}

Job read_job(const std::string& launch, const std::string& arch, std::vector<std::string> settings,
             std::vector<std::string> parameters) {
  const nb::gil_scoped_release others_may_run;
  return read_launch_file(find_launch(launch), {arch, std::move(settings), std::move(parameters)});
}

// Puts an array in place of one of a launch file's buffers.
void replace_buffer(Job& job, const BufferTuple& array) {
  const auto& [name, dtype, shape, address, writable, unwritten, pinned] = array;
  const auto found = std::ranges::find(job.buffers, name, &Buffer::name);
  if (found == job.buffers.end()) {
    std::vector<std::string> names(job.buffers.size());
    std::ranges::transform(job.buffers, names.begin(), &Buffer::name);
    refuse("the launch has no buffer {}{}; it has {}", quote(name), did_you_mean(name, names), join(names, ", "));
  }
  const Buffer given{.dtype = &DType::named(dtype), .shape = shape};
  const DType& wanted = *found->dtype;
  // NumPy has no bf16 and no fp8, so their bits come as unsigned integers.
  const bool holds_bits = given.dtype->kind == DType::Kind::unsigned_integer && given.dtype->bytes == wanted.bytes &&
                          (wanted.bytes == 1 || wanted.name == "bf16" || wanted.name == "ptr");
  if (given.dtype != &wanted && !holds_bits)
    refuse("{} has dtype {}, but the array holds {}", quote(name), wanted.name, dtype);
  if (shape != found->shape &&
      (std::min(shape.size(), found->shape.size()) > 1 || given.elements() != found->elements()))
    refuse("{} has shape {}, but the array has shape {}", quote(name), found->shape, shape);
  borrow(*found, address, writable, unwritten);
}

void undo(const Job& job) {
  for (const Buffer& buffer : job.buffers) {
    if (buffer.borrowed) buffer.borrowed->undo();
  }
}

// The job runs on another thread, so that this one can answer Ctrl-C and show progress.
Report run(const Job& job, bool check, bool timing, int jobs, uint64_t instruction_limit,
           const std::vector<std::string>& ignored, const std::optional<nb::callable>& on_progress, bool timeline) {
  constexpr std::chrono::milliseconds kPollInterval(100);
  std::atomic<bool> is_cancelled = false;
  std::atomic<double> share = 0;
  RunOptions options{.check = check, .timing = timing, .timeline = timeline};
  options.execution = {.jobs = jobs, .instruction_limit = instruction_limit};
  options.execution.has_seen_enough = [&] { return is_cancelled.load(); };
  options.execution.progress = [&](double done) { share = done; };
  options.ignored = parse_rules(ignored);

  std::future<Report> report = std::async(std::launch::async, [&] { return run_job(job, options); });
  const auto is_ready = [&] {
    const nb::gil_scoped_release others_may_run;
    return report.wait_for(kPollInterval) == std::future_status::ready;
  };
  try {
    while (!is_ready()) {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      if (on_progress) (*on_progress)(share.load());
    }
    return report.get();
  } catch (...) {
    is_cancelled = true;
    if (report.valid()) report.wait();
    undo(job);
    throw;
  }
}

Report predict(const Job& job, uint64_t instruction_limit, const std::vector<std::string>& ignored, bool timeline) {
  Report report = predict_job(job, instruction_limit, timeline);
  if (report.finished) report.ignored += remove_ignored(parse_rules(ignored), {}, report.findings);
  return report;
}

nb::bytes original_contents(const Job& job, size_t index) {
  const BorrowedMemory& memory = *job.buffers.at(index).borrowed;
  return nb::bytes(memory.original().get(), memory.data().size());
}

bool was_written(const Job& job, size_t index) {
  const Buffer& buffer = job.buffers.at(index);
  return buffer.borrowed && buffer.borrowed->was_written();
}

}  // namespace

void bind_jobs(nb::module_& module) {
  module.attr("DEFAULT_INSTRUCTION_LIMIT") = ExecutionOptions::kDefaultInstructionLimit;
  module.def("encode", [](std::string_view dtype, double value) { return DType::named(dtype).encode(value); });
  nb::class_<Job>(module, "Job")
      .def_static("make", make_job)
      .def_static("read", read_job)
      .def("replace_buffer", replace_buffer)
      .def("undo", undo)
      .def("was_written", was_written)
      .def("original_contents", original_contents)
      .def("run", run, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg() = false)
      .def("predict", predict, nb::arg(), nb::arg(), nb::arg() = false, nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace wavecast::python

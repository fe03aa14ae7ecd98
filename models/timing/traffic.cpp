#include "models/timing/traffic.h"

#include <boost/unordered/unordered_flat_set.hpp>

#include "sim/address_map.h"

namespace wavecast {
namespace {

using LineSet = boost::unordered_flat_set<uint64_t>;
using BytesByAllocation = std::map<const Allocation*, double>;

constexpr uint64_t kProbeInstructions = 800'000, kMostProbedClusters = 128;
// Bounds the memory that the probe takes.
constexpr size_t kMostLines = 1 << 20;

class LineRecorder final : public Observer {
 public:
  explicit LineRecorder(LineSet& lines) : lines_(lines) {}

  void issued(Workgroup& workgroup, const ResidentWave& wave, const Instruction& instruction) override {
    touched_lines(instruction, wave.request, workgroup.dispatch.arch.l2.line_bytes, touched_);
    lines_.insert(touched_.begin(), touched_.end());
  }

 private:
  LineSet& lines_;
  std::vector<uint64_t> touched_;
};

void add_bytes(const LineSet& lines, const Dispatch& dispatch, BytesByAllocation& bytes) {
  const int line_bytes = dispatch.arch.l2.line_bytes;
  for (const uint64_t line : lines) bytes[dispatch.memory.nearest(line * line_bytes)] += line_bytes;
  bytes.erase(nullptr);
}

// Every copy of a cache must fetch a byte once, unless it is warm. It fetches it again as far as the data does not fit.
BytesByAllocation missed_by(const BytesByAllocation& arriving, int64_t capacity, int copies, bool is_warm) {
  double footprint = 0, passing = 0;
  for (const auto& [allocation, bytes] : arriving) {
    footprint += std::min(static_cast<double>(allocation->bytes), bytes / copies);
    passing += bytes / copies;
  }
  // Least-recently-used replacement loses everything just past its capacity, but the uses are not evenly spaced.
  const auto evicted = [&](double between_uses) {
    return std::clamp(between_uses / std::max(static_cast<double>(capacity), 1.0) - 1, 0.0, 1.0);
  };
  // A launch that outgrows the cache has pushed out its own first lines by the time it starts again.
  const bool is_kept = is_warm && footprint <= static_cast<double>(capacity);
  BytesByAllocation missed;
  for (const auto& [allocation, bytes] : arriving) {
    const double compulsory = std::min(static_cast<double>(allocation->bytes) * copies, bytes);
    // A buffer that is read again and again need only outlast what passes between two of its uses.
    const double between_uses = std::min(footprint, passing * compulsory / std::max(bytes, 1.0));
    missed[allocation] = (is_kept ? 0 : compulsory) + (bytes - compulsory) * evicted(between_uses);
  }
  return missed;
}

}  // namespace

void touched_lines(const Instruction& instruction, const Request& request, int line_bytes,
                   std::vector<uint64_t>& lines) {
  lines.clear();
  const int shift = std::countr_zero(static_cast<unsigned>(line_bytes));
  const auto add = [&](uint64_t address, uint64_t bytes) {
    address &= low_bits(48);
    for (uint64_t line = address >> shift; bytes != 0 && line <= (address + bytes - 1) >> shift; ++line) {
      if (lines.empty() || lines.back() != line) lines.push_back(line);
    }
  };
  const MemoryOp& op = instruction.memory;
  if (instruction.effect == Effect::tensor) {
    constexpr uint64_t kBeyondAnyTile = 1 << 26;
    if (request.tensor.total_bytes() > kBeyondAnyTile) return;
    request.tensor.for_each_run([&](const TensorRun& run) { add(run.global_address, run.in_bounds ? run.bytes : 0); });
  } else if (instruction.effect == Effect::memory &&
             (op.space == MemoryOp::Space::global || op.space == MemoryOp::Space::flat)) {
    const Access& access = request.access;
    for_each_lane(access.lanes, [&](int lane) {
      if (space_of_flat(access.address[lane]) == MemoryOp::Space::global)
        add(access.address[lane], access.bytes_of(lane, op.bytes));
    });
  }
  if (std::ranges::is_sorted(lines)) return;
  std::ranges::sort(lines);
  lines.erase(std::unique(lines.begin(), lines.end()), lines.end());
}

Traffic estimate_traffic(const Dispatch& dispatch, uint64_t resident_clusters, ClusterRunner::Settings settings) {
  const Arch& arch = dispatch.arch;
  LineSet lines;
  settings.observers = {[&](const Dispatch&) { return std::make_unique<LineRecorder>(lines); }};
  const SharedAccesses shared(dispatch);
  ClusterRunner runner(dispatch, shared, settings);
  Traffic traffic;
  const auto run = [&](uint64_t index, uint64_t budget) {
    lines.clear();
    runner.start(index);
    uint64_t executed = 0;
    bool cut_short = false;
    const auto outcome = runner.resume([] { return true; },
                                       [&] {
                                         executed += runner.take_instruction_count();
                                         cut_short = executed >= budget || lines.size() > kMostLines;
                                         return !cut_short;
                                       });
    if (index == 0 && outcome == ClusterRunner::Outcome::failed && !cut_short)
      traffic.failure = std::move(runner.cluster.findings);
    runner.cluster.findings = {};
    return executed;
  };

  traffic.instructions_per_cluster = run(0, UINT64_MAX);
  if (!traffic.failure.list().empty()) return traffic;
  BytesByAllocation of_first;
  add_bytes(lines, dispatch, of_first);

  // Workgroups go to the XCDs in turn, so every domains-th one shares an L2 with the first.
  const int domains = arch.l2_sharing.domains;
  const uint64_t peers =
      std::min((std::min(dispatch.cluster_count(), resident_clusters) + domains - 1) / domains, kMostProbedClusters);
  BytesByAllocation separately, together;
  LineSet all;
  for (uint64_t peer = 0; peer < peers && all.size() < kMostLines; ++peer) {
    run(peer * domains, kProbeInstructions / peers);
    add_bytes(lines, dispatch, separately);
    all.insert(lines.begin(), lines.end());
  }
  add_bytes(all, dispatch, together);

  BytesByAllocation requested, after_sharing;
  for (const auto& [allocation, bytes] : of_first) {
    requested[allocation] = bytes * static_cast<double>(dispatch.cluster_count());
    after_sharing[allocation] =
        requested[allocation] * (separately.contains(allocation) ? together[allocation] / separately[allocation] : 1);
  }
  const bool is_warm = arch.dispatch.warm_caches != 0;
  const BytesByAllocation past_l2 = missed_by(after_sharing, arch.l2.bytes, domains, is_warm);
  const BytesByAllocation past_caches = missed_by(past_l2, arch.memory_cache.bytes, 1, is_warm);
  for (const auto& [allocation, bytes] : requested) {
    traffic.by_allocation[allocation->address] = {past_l2.at(allocation) / bytes, past_caches.at(allocation) / bytes};
  }
  return traffic;
}

}  // namespace wavecast

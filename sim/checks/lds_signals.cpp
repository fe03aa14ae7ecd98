#include "sim/checks/lds_signals.h"

namespace wavecast {
namespace {

using Action = MemoryOp::Action;
using Kind = Touch::Kind;

constexpr uint32_t kMbarrierBytes = 8;
constexpr int kPhaseShift = 29;
constexpr size_t kPhases = 8;

}  // namespace

LdsSignals::LdsSignals(const CodeFacts& facts, uint64_t lds_bytes)
    : facts_(facts), words_(facts.polls_lds || facts.lds_atomics_return ? (lds_bytes + 3) / 4 : 0) {}

void LdsSignals::clear() {
  mbarriers_.clear();
  std::ranges::fill(words_, nullptr);
}

void LdsSignals::acquire_words(std::span<const Piece> pieces, Clock& clock) const {
  const Clock* latest = nullptr;
  for (const Piece& piece : pieces) {
    const Clock* released = piece.bytes != 0 ? words_[piece.offset / 4].get() : nullptr;
    if (released != nullptr && std::exchange(latest, released) != released) clock.join(*released);
  }
}

void LdsSignals::release_words(std::span<const Piece> pieces, Clock released) {
  const auto own = std::make_shared<const Clock>(std::move(released));
  std::shared_ptr<const Clock> before, after = own;
  for (const Piece& piece : pieces) {
    if (piece.bytes == 0) continue;
    std::shared_ptr<const Clock>& word = words_[piece.offset / 4];
    if (word == after) continue;
    if (word != before) {
      before = word;
      Clock both = *own;
      if (word) both.join(*word);
      after = std::make_shared<const Clock>(std::move(both));
    }
    word = after;
  }
}

// A wave that is two phases behind sees the parity that it started with, and waits on.
void LdsSignals::watch_for_missed_phase(const Step& step, uint64_t offset, Mbarrier& mbarrier, int64_t unseen,
                                        uint32_t time) {
  const auto behind = mbarrier.waves_behind.find(step.wave_index);
  if (behind != mbarrier.waves_behind.end()) {
    if (behind->second + 1 == time) {
      const Instruction& arrival = step.program().instructions[mbarrier.latest_pc];
      step.workgroup.cluster.findings.add("race", step.program(), {&arrival, &step.instruction}, [&] {
        return fmt::format(
            "the mbarrier at {} completes another phase before a waiter ({}) has seen the last: it expects too few "
            "arrivals, or a wait for the waiter is missing before them",
            step.code.lds.describe(offset), step.actor());
      });
    }
    mbarrier.waves_behind.erase(behind);
  }
  if (unseen > 1) mbarrier.waves_behind[step.wave_index] = time;
}

Kind LdsSignals::read(const Step& step, std::span<const Piece> pieces, const History& history, const Ordering& ordering,
                      Clock& learned) {
  const MemoryOp& op = step.instruction.memory;
  if (op.action != Action::load || op.bytes > kMbarrierBytes) return Kind::read;
  const Clock& clock = ordering.of(step.wave_index).clock;
  bool polls = step.facts.polls;
  if (polls) acquire_words(pieces, learned);
  uint64_t latest = UINT64_MAX;
  for (const Piece& piece : mbarriers_.empty() ? std::span<const Piece>() : pieces) {
    if (std::exchange(latest, piece.offset) == piece.offset) continue;
    const auto found = mbarriers_.find(piece.offset / kMbarrierBytes * kMbarrierBytes);
    if (found == mbarriers_.end()) continue;
    polls = true;
    // Only the next phase that is news to the wave: it would have gone on just the same had it looked earlier.
    const auto& phases = found->second.phases;
    const auto next =
        std::ranges::find_if(phases, [&](const Clock& phase) { return !clock.covers(phase, step.wave_index); });
    if (next != phases.end()) learned.join(*next);
    // The phases of one that was never initialised mean nothing.
    if (piece.bytes != 0 && history.is_written(piece.offset))
      watch_for_missed_phase(step, piece.offset, found->second, phases.end() - next, ordering.of(step.wave_index).time);
  }
  return polls ? Kind::poll : Kind::read;
}

void LdsSignals::arrive(const Step& step, std::span<const Piece> words, const Clock& released) {
  const MemoryOp& op = step.instruction.memory;
  // Lanes arrive one after another, and LDS does not show any of it yet.
  std::map<uint64_t, uint64_t> states;
  for (const Piece& word : words) {
    if (word.bytes != kMbarrierBytes) continue;
    Mbarrier& mbarrier = mbarriers_[word.offset];
    const auto [state, is_new] = states.try_emplace(word.offset);
    if (is_new) {
      std::memcpy(&state->second, step.workgroup.lds.data() + word.offset, kMbarrierBytes);
      mbarrier.arrived.join(released);
    }
    const uint64_t count = op.data >= 0 ? step.wave.lane_value(step.instruction.operands[op.data], word.lane) : 1;
    const uint64_t before = std::exchange(state->second, mbarrier_after_arrival(state->second, count));
    if (((before ^ state->second) >> kPhaseShift & (kPhases - 1)) == 0) continue;
    if (mbarrier.phases.size() == kPhases) mbarrier.phases.pop_front();
    mbarrier.phases.push_back(mbarrier.arrived);
    mbarrier.latest_pc = step.pc;
  }
}

void LdsSignals::arrive_after_tensor_copy(const Step& step, const Piece& word, const Ordering& ordering) {
  arrive(step, {&word, 1}, ordering.released_by(step.wave_index, Stream::tensor));
}

Kind LdsSignals::write(const Step& step, std::span<const Piece> pieces, const Ordering& ordering, Clock& learned) {
  const MemoryOp& op = step.instruction.memory;
  if (op.arrives) {
    Clock released = ordering.released_by(step.wave_index, Stream::lds);
    released.advance(step.wave_index, step.facts.stream, ordering.of(step.wave_index).time);
    arrive(step, pieces, released);
    return Kind::arrival;
  }
  if (op.action == Action::atomic) {
    if (words_.empty()) return Kind::atomic;
    if (step.facts.acquires) acquire_words(pieces, learned);
    release_words(pieces, ordering.released_by(step.wave_index, Stream::lds));
    return step.facts.swaps || step.facts.polls ? Kind::swap : Kind::atomic;
  }
  for (const Piece& piece : mbarriers_.empty() ? std::span<const Piece>() : pieces) {
    if (piece.offset + piece.bytes > mbarriers_.begin()->first) {
      mbarriers_.erase(mbarriers_.lower_bound(piece.offset), mbarriers_.lower_bound(piece.offset + piece.bytes));
      if (mbarriers_.empty()) break;
    }
  }
  // Where there are mbarriers, a store of 8 bytes initialises one, which must be over before anybody polls it.
  if (!facts_.polls_lds || op.is_copy() || op.bytes > (facts_.has_mbarriers ? 4 : 8)) return Kind::write;
  release_words(pieces, ordering.released_by(step.wave_index, Stream::lds));
  return Kind::flag_write;
}

}  // namespace wavecast

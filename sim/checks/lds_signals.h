// The happens-before edges that one workgroup makes through words of LDS: mbarriers, atomics and polled flags.
#pragma once

#include <deque>

#include "sim/checks/history.h"
#include "sim/checks/ordering.h"

namespace wavecast {

class LdsSignals {
 public:
  LdsSignals(const CodeFacts& facts, uint64_t lds_bytes);

  void clear();
  // Each makes the edges of one side of an instruction, and says what kind of access it is.
  Touch::Kind read(const Step& step, std::span<const Piece> pieces, Ordering& ordering);
  Touch::Kind write(const Step& step, std::span<const Piece> pieces, Ordering& ordering);
  void arrive_after_tensor_copy(const Step& step, const Piece& word, const Ordering& ordering);

 private:
  struct Mbarrier {
    Clock arrived;
    std::deque<Clock> phases;  // the latest that have completed
  };

  void arrive(const Step& step, std::span<const Piece> words, const Clock& released);
  void acquire_words(std::span<const Piece> pieces, Clock& clock) const;
  void release_words(std::span<const Piece> pieces, Clock released);

  const CodeFacts& facts_;
  std::map<uint64_t, Mbarrier> mbarriers_;           // by offset
  std::vector<std::shared_ptr<const Clock>> words_;  // by dword; empty if the kernel reads no flag
};

}  // namespace wavecast

// Finds host code that touches memory while a stream may still be using it.
//
// The pages of such work are protected until the host has waited for it. A fault on them is held against the work's
// exact bytes.
#pragma once

#include <csignal>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

namespace wavecast {
struct QueuedWork;
}

namespace wavecast::hip {

class Runtime;
struct Memory;

class HostWatch {
 public:
  explicit HostWatch(Runtime& runtime);

  static bool is_started();
  // Returns the address for the system to use, which no later protection closes.
  static uint64_t before_system_call(uint64_t address, size_t bytes, bool writes);

  // The work has run, and is among the unsettled.
  void add(const QueuedWork& work);
  // The host has waited for some of that, or memory is about to go; or a thread starts that knows less than the others.
  enum class Change : uint8_t { fewer, any };
  void renew(Change change = Change::fewer);
  void forget(const Memory& memory);

  // While it lives the simulator may use the memory. With `keeps_host_out`, other threads of the host wait at their
  // first touch, since a launch is undone and run again by whole stretches.
  class Lent {
   public:
    Lent(HostWatch& watch, std::vector<std::shared_ptr<Memory>> memories, bool keeps_host_out);
    Lent(const Lent&) = delete;
    Lent& operator=(const Lent&) = delete;
    ~Lent();

   private:
    HostWatch& watch_;
    std::vector<std::shared_ptr<Memory>> memories_;
  };

 private:
  enum class Verdict : uint8_t { harmless, reported, synchronized };
  struct Watched {
    std::shared_ptr<Memory> memory;
    std::vector<uint8_t> pages;  // what the host may do with each, as for mprotect
  };

  static void on_signal(int number, siginfo_t* info, void* context);
  // Returns whether the instruction may be tried again.
  bool on_fault(uint64_t address, void* context);
  Verdict judge(const Memory& memory, uint64_t offset, uint64_t bytes, bool writes, const void* pc);
  void open(Watched& watched, uint64_t address, uint64_t bytes);
  void mark(const QueuedWork& work);
  void apply(const Memory& memory);

  Runtime& runtime_;
  std::map<const Memory*, Watched> watched_;
};

}  // namespace wavecast::hip

#include "tools/hip/runtime/spool.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>

#include <cstring>

#include "report/json.h"
#include "support/printable.h"
#include "tools/hip/runtime/entry.h"
#include "tools/hip/session/settings.h"

namespace wavecast::hip {

Location Site::location() const {
  const FilePlace place{std::string(kHostSite), static_cast<int>(number)};
  return {place, place, call};
}

Site Spool::site(const char* call, const void* faulting_pc) {
  // The user's line may lie beneath many of a template library's.
  constexpr int kMostFrames = 128;
  std::array<void*, kMostFrames> frames{};
  std::vector<void*> stack(frames.begin(), frames.begin() + backtrace(frames.data(), kMostFrames));
  if (const auto faulting = std::ranges::find(stack, faulting_pc); faulting != stack.end()) {
    // The others are where calls return to.
    *faulting = static_cast<char*>(*faulting) + 1;
    stack.erase(stack.begin(), faulting);
  }
  stack.push_back(const_cast<char*>(call));
  const auto [entry, is_new] =
      sites_.try_emplace(std::move(stack), Site{static_cast<uint32_t>(sites_.size() + 1), call});
  if (is_new) define(entry->first, entry->second);
  return entry->second;
}

void Spool::define(const std::vector<void*>& stack, Site site) {
  Dl_info own{};
  dladdr(reinterpret_cast<const void*>(&real_seconds), &own);
  boost::json::array frames;
  for (void* address : std::span(stack).first(stack.size() - 1)) {
    Dl_info info{};
    link_map* module = nullptr;
    if (dladdr1(address, &info, reinterpret_cast<void**>(&module), RTLD_DL_LINKMAP) == 0 ||
        info.dli_fbase == own.dli_fbase)
      continue;
    std::error_code error;
    const auto file = std::filesystem::canonical(*module->l_name != 0 ? module->l_name : "/proc/self/exe", error);
    frames.push_back(boost::json::array{file.string(), reinterpret_cast<uintptr_t>(address) - 1 - module->l_addr});
  }
  put({{"site", site.number}, {"call", site.call}, {"frames", std::move(frames)}});
}

void Spool::report(const Finding& finding, int record) {
  std::string key(name_of(finding.kind));
  for (const Location& location : finding.locations) key += location.source.text();
  if (!said_.insert(std::move(key)).second) return;
  put({{"finding", finding_json(finding)}, {"of", record}});
  flush();
}

int Spool::suspect(const Finding& finding) {
  put({{"finding", finding_json(finding)}, {"of", -1}, {"suspicion", suspicions_}});
  flush();
  return suspicions_++;
}

void Spool::withdraw(int suspicion) {
  put({{"withdrawn", suspicion}});
  flush();
}

int Spool::add_record(Site site, boost::json::object fields) {
  put({{"record", records_}, {"at", site.number}, {"fields", std::move(fields)}});
  return records_++;
}

void Spool::add_span(const Span& span) {
  fmt::format_to(std::back_inserter(unwritten_), "[\"{}\",{},{},{},{},{},{},{}]\n", span.kind, span.site.number,
                 span.device, span.stream, span.start, span.end, span.bytes, span.record);
  flush();
}

void Spool::complain(std::string_view kind, const std::string& message, Site site) {
  if (!said_.insert(message).second) return;
  if (kind == "unsupported") (void)std::fputs(for_terminal(fmt::format("wavecast: {}\n", message)).c_str(), stderr);
  put({{kind, message}, {"at", site.number}});
  flush();
}

void Spool::put(const boost::json::object& event) { unwritten_ += compact_json(event) + "\n"; }

void Spool::flush() {
  if (unwritten_.empty()) return;
  if (!file_.is_open()) {
    // The name sorts processes by their start, and differs after an exec.
    const std::string path = fmt::format("{}/{:020.6f}-{}", folder_, real_seconds(), getpid());
    file_.reset(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
    // A process that outlives the command has nobody left to tell.
    if (!file_.is_open() && errno == ENOENT) return unwritten_.clear();
  }
  if (std::cmp_not_equal(write(file_.get(), unwritten_.data(), unwritten_.size()), unwritten_.size())) {
    // To go on would let findings pass unseen.
    fmt::print(stderr, "wavecast: cannot record the program's launches in {}: {}\n", folder_, std::strerror(errno));
    _exit(2);
  }
  unwritten_.clear();
}

void Spool::start_anew() {
  file_.reset();
  unwritten_.clear();
  said_.clear();
  for (const auto& [stack, site] : sites_) define(stack, site);
}

}  // namespace wavecast::hip

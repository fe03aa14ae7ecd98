#include <dlfcn.h>
#include <execinfo.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <map>
#include <mutex>
#include <stdexcept>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "tools/python/hip/python.h"

namespace wavecast::extensions {
namespace {

// runtime.py repeats these.
using Callback = int64_t (*)(const char* request, const int64_t* words, size_t count, char* message);
constexpr size_t kLongestMessage = 4096;
constexpr int64_t kRaised = INT64_MIN, kInterrupted = INT64_MIN + 1;

// As clang lays it out.
struct FatBinary {
  uint32_t magic, version;
  const void* bundle;
};

struct Symbol {
  const void* bundle = nullptr;
  const char* name = nullptr;
};

struct Configuration {
  dim3 grid, block;
  size_t dynamic_lds;
  hipStream_t stream;
};

// Null once Python is ending, when static objects may still free their memory and streams.
Callback python = nullptr;
thread_local hipError_t last_error = hipSuccess;
thread_local std::vector<Configuration> configurations;
std::mutex mutex;
std::map<const void*, Symbol> symbols;  // by their addresses on the host

void add_symbol(const FatBinary* binary, const void* address, const char* name) {
  const std::scoped_lock lock(mutex);
  symbols[address] = {binary->bundle, name};
}

Symbol symbol_at(const void* address) {
  const std::scoped_lock lock(mutex);
  const auto found = symbols.find(address);
  return found == symbols.end() ? Symbol{} : found->second;
}

template <class Value, class... Words>
hipError_t fetch_of(const void* address, Value* place, const char* request, Words... words) {
  const auto [bundle, name] = symbol_at(address);
  return fetch(place, request, bundle, name, words...);
}

template <class Copy>
hipError_t with_variable(const void* symbol, size_t bytes, size_t offset, Copy copy) {
  char* address = nullptr;
  const hipError_t error = fetch_of(symbol, &address, "variable_address", offset, bytes);
  return error != hipSuccess ? error : copy(address);
}

std::pair<const char*, const char*> words_for(hipError_t error) {
  switch (error) {
    case hipSuccess: return {"hipSuccess", "no error"};
    case hipErrorInvalidValue: return {"hipErrorInvalidValue", "invalid argument"};
    case hipErrorOutOfMemory: return {"hipErrorOutOfMemory", "out of memory"};
    case hipErrorInvalidSymbol: return {"hipErrorInvalidSymbol", "invalid device symbol"};
    case hipErrorInvalidDeviceFunction: return {"hipErrorInvalidDeviceFunction", "invalid device function"};
    case hipErrorInvalidDevice: return {"hipErrorInvalidDevice", "invalid device ordinal"};
    case hipErrorInvalidHandle: return {"hipErrorInvalidHandle", "invalid resource handle"};
    default: return {"hipErrorUnknown", "unknown error"};
  }
}

// pybind11 and torch catch what is thrown, and ctypes does not.
bool is_called_through_ctypes() {
  std::array<void*, 256> frames{};
  const int count = backtrace(frames.data(), frames.size());
  for (int i = 0; i < count; ++i) {
    Dl_info place{};
    if (dladdr(frames[i], &place) == 0) continue;
    const std::string_view file = place.dli_fname, symbol = place.dli_sname != nullptr ? place.dli_sname : "";
    if (symbol.starts_with("Py") || symbol.starts_with("_Py")) return false;
    if (file.find("/libffi") != file.npos || file.find("/_ctypes") != file.npos) return true;
  }
  return false;
}

}  // namespace

hipError_t failure(hipError_t error) { return last_error = error; }

int64_t answer_to(const char* request, std::initializer_list<int64_t> words) {
  if (python == nullptr) return 0;
  std::array<char, kLongestMessage> message{};
  int64_t answer = python(request, words.begin(), words.size(), message.data());
  if (answer == kInterrupted) (void)std::raise(SIGINT);
  if (answer == kInterrupted || answer == kRaised) {
    if (!is_called_through_ctypes()) throw std::runtime_error(message.data());
    (void)std::fprintf(stderr, "wavecast: %s\n", message.data());
    answer = -hipErrorUnknown;
  }
  if (answer < 0) last_error = static_cast<hipError_t>(-answer);
  return answer;
}

}  // namespace wavecast::extensions

using namespace wavecast::extensions;

#pragma GCC visibility push(default)
extern "C" {

void wavecast_answer_with(Callback callback) { python = callback; }
int wavecast_unsupported(const char* name) { return tell("unsupported", name); }

// NOLINTBEGIN(bugprone-reserved-identifier): clang calls these.
const void* __hipRegisterFatBinary(const void* binary) { return binary; }
void __hipUnregisterFatBinary(const void* /*binary*/) {}
void __hipRegisterFunction(const FatBinary* binary, const void* stub, char* /*same*/, const char* name) {
  add_symbol(binary, stub, name);
}
void __hipRegisterVar(const FatBinary* binary, const void* shadow, char* /*same*/, const char* name) {
  add_symbol(binary, shadow, name);
}
// Nothing can be thrown while a library loads. Loading its code refuses the first, and using the others fails.
void __hipRegisterManagedVar() {}
void __hipRegisterSurface() {}
void __hipRegisterTexture() {}

hipError_t __hipPushCallConfiguration(dim3 grid, dim3 block, size_t dynamic_lds, hipStream_t stream) {
  configurations.push_back({grid, block, dynamic_lds, stream});
  return hipSuccess;
}
hipError_t __hipPopCallConfiguration(dim3* grid, dim3* block, size_t* dynamic_lds, hipStream_t* stream) {
  if (configurations.empty()) return failure(hipErrorMissingConfiguration);
  const Configuration top = configurations.back();
  configurations.pop_back();
  std::tie(*grid, *block, *dynamic_lds, *stream) = std::tie(top.grid, top.block, top.dynamic_lds, top.stream);
  return hipSuccess;
}
// NOLINTEND(bugprone-reserved-identifier)

// ---- Kernels

hipError_t hipLaunchKernel(const void* stub, dim3 grid, dim3 block, void** arguments, size_t lds, hipStream_t stream) {
  const auto [bundle, name] = symbol_at(stub);
  return tell("launch", bundle, name, &grid, &block, arguments, lds, stream);
}
hipError_t hipLaunchCooperativeKernel(const void* stub, dim3 grid, dim3 block, void** arguments, unsigned lds,
                                      hipStream_t stream) {
  return hipLaunchKernel(stub, grid, block, arguments, lds, stream);
}

hipError_t hipFuncGetAttributes(hipFuncAttributes* to, const void* stub) {
  if (to == nullptr) return failure(hipErrorInvalidValue);
  *to = {};
  if (const hipError_t error = fetch_of(stub, &to->numRegs, "kernel_figure", "vector_registers")) return error;
  (void)fetch_of(stub, &to->localSizeBytes, "kernel_figure", "scratch_bytes");
  (void)fetch_of(stub, &to->maxThreadsPerBlock, "kernel_figure", "most_threads");
  (void)fetch_of(stub, &to->sharedSizeBytes, "kernel_figure", "static_lds");
  to->maxDynamicSharedSizeBytes = ask("figure", "shared_memory_per_block", -1) - to->sharedSizeBytes;
  return hipSuccess;
}
// A launch may take all of LDS without it.
hipError_t hipFuncSetAttribute(const void* stub, hipFuncAttribute attribute, int value) {
  hipFuncAttributes own;
  if (const hipError_t error = hipFuncGetAttributes(&own, stub)) return error;
  const bool fits = attribute != hipFuncAttributeMaxDynamicSharedMemorySize || value <= own.maxDynamicSharedSizeBytes;
  return fits ? hipSuccess : failure(hipErrorInvalidValue);
}
hipError_t hipFuncSetCacheConfig(const void* /*stub*/, hipFuncCache_t /*preference*/) { return hipSuccess; }

hipError_t hipOccupancyMaxActiveBlocksPerMultiprocessor(int* count, const void* stub, int threads, size_t lds) {
  return fetch_of(stub, count, "workgroups_per_cu", threads, lds);
}
hipError_t hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* count, const void* stub, int threads, size_t lds,
                                                                 unsigned /*flags*/) {
  return fetch_of(stub, count, "workgroups_per_cu", threads, lds);
}
hipError_t hipOccupancyMaxPotentialBlockSize(int* grid, int* block, const void* stub, size_t lds, int limit) {
  if (const hipError_t error = fetch_of(stub, block, "best_block", lds, limit)) return error;
  if (const hipError_t error = fetch_of(stub, grid, "workgroups_per_cu", *block, lds)) return error;
  *grid *= ask("figure", "multi_processor_count", -1);
  return hipSuccess;
}

// ---- Errors

hipError_t hipGetLastError() { return std::exchange(last_error, hipSuccess); }
hipError_t hipPeekAtLastError() { return last_error; }
const char* hipGetErrorName(hipError_t error) { return words_for(error).first; }
const char* hipGetErrorString(hipError_t error) { return words_for(error).second; }

// ---- Devices, streams and events

hipError_t hipInit(unsigned /*flags*/) { return hipSuccess; }
hipError_t hipRuntimeGetVersion(int* version) { return fetch(version, "version"); }
hipError_t hipDriverGetVersion(int* version) { return fetch(version, "version"); }
hipError_t hipGetDeviceCount(int* count) { return fetch(count, "device_count"); }
hipError_t hipGetDevice(int* device) { return fetch(device, "get_device"); }
hipError_t hipSetDevice(int device) { return tell("set_device", device); }
hipError_t hipDeviceSynchronize() { return tell("synchronize"); }

hipError_t hipStreamCreate(hipStream_t* stream) { return hipStreamCreateWithFlags(stream, hipStreamDefault); }
hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned flags) {
  return fetch(stream, "create_stream", (flags & hipStreamNonBlocking) == 0);
}
hipError_t hipStreamCreateWithPriority(hipStream_t* stream, unsigned flags, int /*priority*/) {
  return hipStreamCreateWithFlags(stream, flags);
}
hipError_t hipStreamDestroy(hipStream_t stream) { return tell("destroy_stream", stream); }
hipError_t hipStreamSynchronize(hipStream_t stream) { return tell("synchronize_stream", stream); }
// A program that asks whether work is over is told so, and has then waited for it.
hipError_t hipStreamQuery(hipStream_t stream) { return hipStreamSynchronize(stream); }
hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus* status) {
  static_assert(hipStreamCaptureStatusNone == 0 && hipStreamCaptureStatusActive == 1);
  return fetch(status, "is_capturing", stream);
}
hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned /*flags*/) {
  return tell("wait", stream, event);
}

hipError_t hipEventCreate(hipEvent_t* event) { return fetch(event, "create_event"); }
hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned /*flags*/) { return hipEventCreate(event); }
hipError_t hipEventDestroy(hipEvent_t event) { return tell("destroy_event", event); }
hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) { return tell("record", event, stream); }
hipError_t hipEventSynchronize(hipEvent_t event) { return tell("synchronize_event", event); }
hipError_t hipEventQuery(hipEvent_t event) { return hipEventSynchronize(event); }
hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t end) {
  return tell("elapsed", milliseconds, start, end);
}

// ---- Memory. A copy or a fill whose last word is true makes the host wait.

hipError_t hipMalloc(void** memory, size_t bytes) { return fetch(memory, "allocate", bytes, false); }
hipError_t hipMallocAsync(void** memory, size_t bytes, hipStream_t /*stream*/) { return hipMalloc(memory, bytes); }
hipError_t hipHostMalloc(void** memory, size_t bytes, unsigned /*flags*/) {
  return fetch(memory, "allocate", bytes, true);
}
hipError_t hipFree(void* memory) { return tell("free", memory, true); }
hipError_t hipFreeAsync(void* memory, hipStream_t /*stream*/) { return tell("free", memory, false); }
hipError_t hipHostFree(void* memory) { return hipFree(memory); }
hipError_t hipMemGetInfo(size_t* free, size_t* total) {
  if (const hipError_t error = fetch(free, "unused_bytes")) return error;
  return fetch(total, "figure", "total_memory", -1);
}

hipError_t hipMemset(void* to, int value, size_t bytes) { return hipMemsetAsync(to, value, bytes, nullptr); }
hipError_t hipMemsetAsync(void* to, int value, size_t bytes, hipStream_t stream) {
  return tell("fill", to, value, bytes, stream);
}
hipError_t hipMemcpy(void* to, const void* from, size_t bytes, hipMemcpyKind kind) {
  return hipMemcpyWithStream(to, from, bytes, kind, nullptr);
}
hipError_t hipMemcpyWithStream(void* to, const void* from, size_t bytes, hipMemcpyKind /*kind*/, hipStream_t stream) {
  return tell("copy", to, from, bytes, stream, true);
}
hipError_t hipMemcpyAsync(void* to, const void* from, size_t bytes, hipMemcpyKind /*kind*/, hipStream_t stream) {
  return tell("copy", to, from, bytes, stream, false);
}

hipError_t hipGetSymbolAddress(void** address, const void* symbol) {
  return fetch_of(symbol, address, "variable_address", 0, 0);
}
hipError_t hipGetSymbolSize(size_t* bytes, const void* symbol) { return fetch_of(symbol, bytes, "variable_bytes"); }
hipError_t hipMemcpyToSymbol(const void* symbol, const void* from, size_t bytes, size_t offset, hipMemcpyKind kind) {
  return with_variable(symbol, bytes, offset, [&](void* to) { return hipMemcpy(to, from, bytes, kind); });
}
hipError_t hipMemcpyToSymbolAsync(const void* symbol, const void* from, size_t bytes, size_t offset, hipMemcpyKind kind,
                                  hipStream_t stream) {
  return with_variable(symbol, bytes, offset, [&](void* to) { return hipMemcpyAsync(to, from, bytes, kind, stream); });
}
hipError_t hipMemcpyFromSymbol(void* to, const void* symbol, size_t bytes, size_t offset, hipMemcpyKind kind) {
  return with_variable(symbol, bytes, offset, [&](void* from) { return hipMemcpy(to, from, bytes, kind); });
}
hipError_t hipMemcpyFromSymbolAsync(void* to, const void* symbol, size_t bytes, size_t offset, hipMemcpyKind kind,
                                    hipStream_t stream) {
  return with_variable(symbol, bytes, offset,
                       [&](void* from) { return hipMemcpyAsync(to, from, bytes, kind, stream); });
}

}  // extern "C"
#pragma GCC visibility pop

#include "tools/hip/api/call.h"

#include "support/host/memory_limits.h"
#include "tools/hip/graph/capture.h"

namespace wavecast::hip {

hipError_t call_despite_failure(const char* name, const std::function<void(Runtime&)>& body) {
  const Entry entry;
  caller().call = name;
  hipError_t result = hipSuccess;
  try {
    Runtime& runtime = Runtime::instance();
    try {
      body(runtime);
    } catch (const InputError& error) {
      runtime.give_up(error.what(), runtime.site());
      result = hipErrorUnknown;
    } catch (const std::bad_alloc&) {
      runtime.give_up(out_of_memory_message(), runtime.site());
      result = hipErrorOutOfMemory;
    }
  } catch (const Failure& failure) {
    result = failure.code;
  }
  // As from ROCm 7 on, an error stays until it is asked for.
  if (result != hipSuccess && result != hipErrorNotReady) caller().last_error = result;
  return result;
}

hipError_t call(const char* name, const std::function<void(Runtime&)>& body) {
  return call_despite_failure(name, [&](Runtime& runtime) {
    require(runtime.sticky_error == hipSuccess, runtime.sticky_error);
    check_call_against_captures(name);
    body(runtime);
    runtime.streams.end_call();
  });
}

Stream& stream_of(Runtime& runtime, hipStream_t handle, hipError_t if_unknown) {
  Caller& own = caller();
  if (handle == hipStreamPerThread || (handle == nullptr && own.defaults_to_own_stream)) {
    own.own_streams.resize(runtime.gpus.size());
    Stream*& stream = own.own_streams[own.device];
    if (!runtime.streams.exists(stream)) stream = &runtime.streams.create(own.device, true);
    return *stream;
  }
  if (handle == nullptr || handle == hipStreamLegacy) return *runtime.gpu().null_stream;
  require(runtime.streams.exists(handle), if_unknown);
  return *handle;
}

Gpu& gpu_of(Runtime& runtime, int device) {
  require(runtime.has_gpu(device), hipErrorInvalidDevice);
  return runtime.gpus[device];
}

Mark submit(Runtime& runtime, Stream& stream, Work work, std::vector<Mark> after) {
  if (stream.capture) {
    capture_work(runtime, stream, std::move(work));
    return nullptr;
  }
  const Site site = std::holds_alternative<Marker>(work) ? Site{} : runtime.site();
  return runtime.streams.enqueue(stream, std::move(work), site, std::move(after));
}

void wait_for_device(Runtime& runtime, int device) { runtime.streams.wait(runtime.streams.ends_of_device(device)); }

}  // namespace wavecast::hip

// What the functions of functions.txt do if nothing defines them.
extern "C" int wavecast_unsupported(const char* name) {
  return wavecast::hip::call(name, [&](wavecast::hip::Runtime& runtime) { runtime.unsupported(name); });
}

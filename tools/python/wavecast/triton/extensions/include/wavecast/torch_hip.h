// torch's C++ interface to a GPU's devices, streams and events, over the generic one that every build of torch has.
#pragma once

#include <c10/core/DeviceGuard.h>
#include <c10/core/Event.h>
#include <c10/core/StreamGuard.h>
#include <hip/hip_runtime_api.h>

#include <array>
#include <optional>

#define C10_CUDA_API
#define C10_HIP_API
#define C10_COMPILE_TIME_MAX_GPUS 120

#define C10_CUDA_CHECK(call)                                                                       \
  do {                                                                                             \
    const hipError_t wavecast_result = (call);                                                     \
    if (wavecast_result != hipSuccess) (void)hipGetLastError();                                    \
    TORCH_CHECK(wavecast_result == hipSuccess, "HIP error: ", hipGetErrorString(wavecast_result)); \
  } while (0)
#define C10_CUDA_CHECK_WARN(call)                                                                \
  do {                                                                                           \
    if ((call) != hipSuccess) TORCH_WARN("HIP warning: ", hipGetErrorString(hipGetLastError())); \
  } while (0)
#define C10_CUDA_CLEAR_ERROR() (void)hipGetLastError()
#define C10_CUDA_IGNORE_ERROR(call) ((call) == hipSuccess ? (void)0 : C10_CUDA_CLEAR_ERROR())
#define C10_CUDA_ERROR_HANDLED(call) call
#define C10_CUDA_KERNEL_LAUNCH_CHECK() C10_CUDA_CHECK(hipGetLastError())
#define AT_CUDA_CHECK C10_CUDA_CHECK
#define C10_HIP_CHECK C10_CUDA_CHECK
#define C10_HIP_KERNEL_LAUNCH_CHECK C10_CUDA_KERNEL_LAUNCH_CHECK

// The inner namespace keeps these apart from the real ones, which torch may have loaded.
namespace c10::cuda {
inline namespace simulated {

inline const c10::impl::DeviceGuardImplInterface& gpus() { return *c10::impl::getDeviceGuardImpl(kCUDA); }
inline DeviceIndex device_count() noexcept { return gpus().deviceCount(); }
inline DeviceIndex current_device() { return gpus().getDevice().index(); }
inline void set_device(DeviceIndex device) { gpus().setDevice({kCUDA, device}); }
inline void device_synchronize() { C10_CUDA_CHECK(hipDeviceSynchronize()); }
inline void stream_synchronize(hipStream_t stream) { C10_CUDA_CHECK(hipStreamSynchronize(stream)); }

// A stream's handle is its id.
class CUDAStream {
 public:
  explicit CUDAStream(Stream stream) : stream_(stream) { TORCH_CHECK(stream.device_type() == kCUDA); }

  hipStream_t stream() const { return reinterpret_cast<hipStream_t>(stream_.id()); }
  Stream unwrap() const { return stream_; }
  operator hipStream_t() const { return stream(); }
  operator Stream() const { return stream_; }
  bool operator==(const CUDAStream& other) const { return stream_ == other.stream_; }
  bool operator!=(const CUDAStream& other) const { return stream_ != other.stream_; }

  StreamId id() const { return stream_.id(); }
  Device device() const { return stream_.device(); }
  DeviceIndex device_index() const { return stream_.device_index(); }
  DeviceType device_type() const { return kCUDA; }
  bool query() const { return stream_.query(); }
  void synchronize() const { stream_.synchronize(); }

 private:
  Stream stream_;
};

inline CUDAStream getCurrentCUDAStream(DeviceIndex device = -1) {
  return CUDAStream(gpus().getStream({kCUDA, device}));
}
inline CUDAStream getDefaultCUDAStream(DeviceIndex device = -1) {
  return CUDAStream(gpus().getDefaultStream({kCUDA, device}));
}
inline CUDAStream getStreamFromPool(bool is_urgent = false, DeviceIndex device = -1) {
  return CUDAStream(gpus().getStreamFromGlobalPool({kCUDA, device}, is_urgent));
}
inline CUDAStream getStreamFromPool(int priority, DeviceIndex device = -1) {
  return getStreamFromPool(priority < 0, device);
}
inline CUDAStream getStreamFromExternal(hipStream_t stream, DeviceIndex device) {
  return CUDAStream(Stream(Stream::UNSAFE, {kCUDA, device}, reinterpret_cast<StreamId>(stream)));
}
inline void setCurrentCUDAStream(CUDAStream stream) { (void)gpus().exchangeStream(stream.unwrap()); }

template <class Guard>
struct GuardOfGpu : Guard {
  using Guard::Guard;
  explicit GuardOfGpu(DeviceIndex device) : Guard(Device(kCUDA, device)) {}
  void set_device(Device device) { this->reset_device(device); }
  void set_index(DeviceIndex device) { this->reset_device({kCUDA, device}); }
};
using CUDAGuard = GuardOfGpu<DeviceGuard>;
struct OptionalCUDAGuard : GuardOfGpu<OptionalDeviceGuard> {
  using GuardOfGpu::GuardOfGpu;
  OptionalCUDAGuard() = default;
};
using CUDAStreamGuard = StreamGuard;
using OptionalCUDAStreamGuard = OptionalStreamGuard;

class CUDAEvent {
 public:
  explicit CUDAEvent(unsigned /*flags*/ = 0) {}

  void record(const CUDAStream& stream = getCurrentCUDAStream()) { event_.record(stream.unwrap()); }
  void block(const CUDAStream& stream) { event_.block(stream.unwrap()); }
  bool query() const { return event_.query(); }
  void synchronize() const { event_.synchronize(); }
  float elapsed_time(const CUDAEvent& end) const { return static_cast<float>(event_.elapsedTime(end.event_)); }
  operator hipEvent_t() const { return static_cast<hipEvent_t>(event_.eventId()); }

 private:
  Event event_{kCUDA, EventFlag::BACKEND_DEFAULT};
};

inline int64_t getNumGPUs() { return device_count(); }
inline bool is_available() { return device_count() > 0; }
// Asked for anew each time, since one process may simulate several machines.
inline hipDeviceProp_t* getDeviceProperties(DeviceIndex device) {
  static std::array<hipDeviceProp_t, C10_COMPILE_TIME_MAX_GPUS> all;
  const DeviceIndex index = device < 0 ? current_device() : device;
  C10_CUDA_CHECK(hipGetDeviceProperties(&all.at(index), index));
  return &all[index];
}
inline hipDeviceProp_t* getCurrentDeviceProperties() { return getDeviceProperties(-1); }
inline int warp_size() { return getCurrentDeviceProperties()->warpSize; }

}  // namespace simulated
}  // namespace c10::cuda

// The names in code that was written for ROCm, or that an older hipify has translated.
namespace c10::hip {
inline namespace simulated {

using namespace c10::cuda::simulated;
#define WAVECAST_ALSO(keyword, name, same) \
  keyword name = same;                     \
  keyword name##MasqueradingAsCUDA = same
WAVECAST_ALSO(using, HIPStream, CUDAStream);
WAVECAST_ALSO(using, HIPGuard, CUDAGuard);
WAVECAST_ALSO(using, OptionalHIPGuard, OptionalCUDAGuard);
WAVECAST_ALSO(using, HIPStreamGuard, CUDAStreamGuard);
WAVECAST_ALSO(inline constexpr auto, setCurrentHIPStream, setCurrentCUDAStream);
#undef WAVECAST_ALSO
inline CUDAStream getCurrentHIPStream(DeviceIndex device = -1) { return getCurrentCUDAStream(device); }
inline CUDAStream getDefaultHIPStream(DeviceIndex device = -1) { return getDefaultCUDAStream(device); }
inline CUDAStream getCurrentHIPStreamMasqueradingAsCUDA(DeviceIndex device = -1) {
  return getCurrentCUDAStream(device);
}
inline CUDAStream getDefaultHIPStreamMasqueradingAsCUDA(DeviceIndex device = -1) {
  return getDefaultCUDAStream(device);
}

}  // namespace simulated
}  // namespace c10::hip

namespace at::cuda {
using namespace c10::cuda;
using namespace c10::hip;
}  // namespace at::cuda
namespace at::hip {
using namespace c10::hip;
}  // namespace at::hip

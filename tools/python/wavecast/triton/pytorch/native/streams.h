// torch's interface to a device's streams and events. Python keeps their order and their time.
#pragma once

#include <c10/core/Allocator.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>

#include <atomic>
#include <map>
#include <mutex>
#include <vector>

namespace wavecast::torch_device {

// Python's answer is NaN if it has failed, and has then left the cause in `error`.
using Callback = double (*)(const char* request, int64_t device, int64_t first, int64_t second, char* error);
inline constexpr size_t kLongestError = 512;

inline Callback python = nullptr;
inline c10::DeviceIndex device_count = 0;
inline thread_local c10::DeviceIndex current_device = 0;
// By device; 0 is its default stream.
inline thread_local std::array<c10::StreamId, 128> current_streams{};

// Some of these are not virtual in every release of torch, so none says `override`.
// NOLINTBEGIN(modernize-use-override)
class DeviceGuard final : public c10::impl::DeviceGuardImplInterface {
 public:
  using Device = c10::Device;
  using Stream = c10::Stream;

  [[nodiscard]] c10::DeviceType type() const { return c10::kCUDA; }
  [[nodiscard]] c10::DeviceIndex deviceCount() const noexcept { return device_count; }
  [[nodiscard]] Device getDevice() const { return {c10::kCUDA, current_device}; }
  void uncheckedSetDevice(Device device) const noexcept { current_device = index_of(device); }
  void setDevice(Device device) const {
    TORCH_CHECK(device.index() < device_count, "HIP error: invalid device ordinal: there is no ", device, " among the ",
                static_cast<int>(device_count), " that wavecast simulates; --devices gives more");
    uncheckedSetDevice(device);
  }
  [[nodiscard]] Device exchangeDevice(Device device) const {
    const Device before = getDevice();
    setDevice(device);
    return before;
  }

  [[nodiscard]] Stream getStream(Device device) const noexcept {
    return stream_of(device, current_streams[index_of(device)]);
  }
  [[nodiscard]] Stream getDefaultStream(Device device) const { return stream_of(device, 0); }
  // As in torch, each priority has a pool of 32, whose streams are handed out in turn.
  [[nodiscard]] Stream getNewStream(Device device, int priority) const {
    constexpr int64_t kPool = 32;
    const std::scoped_lock lock(mutex_);
    const int64_t pool = 2 * index_of(device) + (priority < 0 ? 1 : 0);
    return stream_of(device, 1 + pool * kPool + handed_out_[pool]++ % kPool);
  }
  [[nodiscard]] Stream getStreamFromGlobalPool(Device device, bool is_urgent) const {
    return getNewStream(device, is_urgent ? -1 : 0);
  }
  [[nodiscard]] Stream exchangeStream(Stream stream) const noexcept {
    return stream_of(stream.device(), std::exchange(current_streams[index_of(stream.device())], stream.id()));
  }
  [[nodiscard]] void* getStreamNativeHandle(const Stream stream) const { return handle_of(stream.id()); }

  // A program that asks whether work is over is told so, and has then waited for it.
  [[nodiscard]] bool queryStream(const Stream& stream) const { return synchronizeStream(stream), true; }
  bool queryEvent(void* event) const { return synchronizeEvent(event), true; }
  void synchronizeStream(const Stream& stream) const { ask("synchronize_stream", stream.device_index(), stream.id()); }
  void synchronizeEvent(void* event) const { ask("synchronize_event", 0, number_of(event)); }
  void synchronizeDevice(const c10::DeviceIndex device) const { ask("synchronize", index_of({c10::kCUDA, device})); }
  [[nodiscard]] bool isStreamCapturing(const Stream& stream) const {
    return ask("is_capturing", stream.device_index(), stream.id()) != 0;
  }

  void record(void** event, const Stream& stream, const c10::DeviceIndex /*device*/,
              const c10::EventFlag /*flag*/) const {
    if (*event == nullptr) {
      const std::scoped_lock lock(mutex_);
      if (spare_events_.empty()) spare_events_.push_back(handle_of(++events_));
      *event = spare_events_.back();
      spare_events_.pop_back();
    }
    ask("record", stream.device_index(), stream.id(), number_of(*event));
  }
  void block(void* event, const Stream& stream) const {
    ask("wait", stream.device_index(), stream.id(), number_of(event));
  }
  double elapsedTime(void* start, void* end, const c10::DeviceIndex /*device*/) const {
    return ask("elapsed", 0, number_of(start), number_of(end));
  }
  void recordDataPtrOnStream(const c10::DataPtr& data, const Stream& stream) const {
    ask("record_stream", stream.device_index(), stream.id(), number_of(data.get()));
  }
  // Python may be gone by now. It forgets the event when its number serves again.
  void destroyEvent(void* event, const c10::DeviceIndex /*device*/) const noexcept {
    const std::scoped_lock lock(mutex_);
    if (event != nullptr) spare_events_.push_back(event);
  }

 private:
  static c10::DeviceIndex index_of(Device device) { return device.has_index() ? device.index() : current_device; }
  static Stream stream_of(Device device, c10::StreamId id) {
    return Stream(Stream::UNSAFE, {c10::kCUDA, index_of(device)}, id);
  }
  static int64_t number_of(void* handle) { return reinterpret_cast<int64_t>(handle); }
  static void* handle_of(int64_t number) { return reinterpret_cast<void*>(number); }

  static double ask(const char* request, int64_t device, int64_t first = 0, int64_t second = 0) {
    std::array<char, kLongestError> error{};
    const double answer = python(request, device, first, second, error.data());
    TORCH_CHECK(!std::isnan(answer), error.data());
    return answer;
  }

  mutable std::mutex mutex_;
  mutable std::map<int64_t, int64_t> handed_out_;
  mutable std::vector<void*> spare_events_;
  mutable int64_t events_ = 0;
};
// NOLINTEND(modernize-use-override)

}  // namespace wavecast::torch_device

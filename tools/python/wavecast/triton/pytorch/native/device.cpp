// Gives any build of torch the device "cuda". It is compiled against the user's own torch, and called through ctypes.
#include <ATen/TensorIterator.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/detail/CUDAHooksInterface.h>
#include <ATen/native/Copy.h>
#include <c10/core/DeviceGuard.h>

#include "generator.h"
#include "memory.h"
#include "streams.h"

namespace wavecast::torch_device {
namespace {

thread_local bool is_making_empty = false;

class DeviceAllocator final : public c10::Allocator {
 public:
  static DeviceAllocator& get() {
    static auto* const allocator = new DeviceAllocator;
    return *allocator;
  }

  c10::DataPtr allocate(size_t size) override {
    const bool is_blank = std::exchange(is_making_empty, false);
    void* data =
        size == 0 ? nullptr : Memory::get().allocate(size, current_device, current_streams[current_device], is_blank);
    return {data, data, [](void* freed) { Memory::get().free(freed); }, {c10::kCUDA, current_device}};
  }
  void copy_data(void* to, const void* from, size_t size) const override { std::memcpy(to, from, size); }
};

// NOLINTBEGIN(modernize-use-override): as in streams.h
struct Hooks final : at::CUDAHooksInterface {
  void init() const {}
  void initCUDA() const {}
  [[nodiscard]] bool isBuilt() const { return true; }
  [[nodiscard]] bool isAvailable() const { return true; }
  [[nodiscard]] bool hasCUDA() const { return true; }
  [[nodiscard]] bool hasROCM() const { return true; }
  [[nodiscard]] bool hasPrimaryContext(c10::DeviceIndex /*device*/) const { return true; }
  [[nodiscard]] int getNumGPUs() const { return device_count; }
  [[nodiscard]] c10::DeviceIndex deviceCount() const { return device_count; }
  [[nodiscard]] c10::DeviceIndex current_device() const { return torch_device::current_device; }
  [[nodiscard]] c10::DeviceIndex getCurrentDevice() const { return torch_device::current_device; }
  [[nodiscard]] std::string showConfig() const { return "  - GPU: simulated by wavecast\n"; }
  [[nodiscard]] at::Allocator* getCUDADeviceAllocator() const { return &DeviceAllocator::get(); }
  [[nodiscard]] at::Allocator* getPinnedMemoryAllocator() const { return &PinnedAllocator::get(); }
  bool isPinnedPtr(const void* data) const { return PinnedAllocator::get().has(data); }

  [[nodiscard]] at::Generator getNewGenerator(c10::DeviceIndex device) const {
    return at::make_generator<Generator>(device);
  }
  [[nodiscard]] const at::Generator& getDefaultGenerator(c10::DeviceIndex device) const {
    static auto* const generators = new std::map<c10::DeviceIndex, at::Generator>;
    static std::mutex mutex;
    const std::scoped_lock lock(mutex);
    const c10::DeviceIndex index = device < 0 ? torch_device::current_device : device;
    return generators->try_emplace(index, getNewGenerator(index)).first->second;
  }
};
// NOLINTEND(modernize-use-override)
static_assert(sizeof(Hooks) == sizeof(at::CUDAHooksInterface));

// The arguments are the sizes, any strides, dtype, layout, device, pin_memory and any memory format.
template <bool kHasStrides>
void make_empty(const c10::OperatorHandle& /*op*/, torch::jit::Stack* stack) {
  constexpr size_t kArguments = 6, kOptions = kHasStrides ? 2 : 1;
  const auto given = torch::jit::last(*stack, kArguments);
  const auto dtype = c10::dtype_or_default(given[kOptions].toOptional<c10::ScalarType>());
  const c10::DeviceGuard guard(given[kOptions + 2].toOptional<c10::Device>().value_or(c10::kCUDA));
  TORCH_CHECK(!given[kOptions + 3].toOptional<bool>().value_or(false), "Only dense CPU tensors can be pinned");
  const c10::DispatchKeySet keys(c10::DispatchKey::CUDA);
  const std::vector<int64_t> sizes = given[0].toIntVector();
  is_making_empty = true;
  at::Tensor made(kHasStrides ? at::detail::empty_strided_generic(sizes, given[1].toIntVector(),
                                                                  &DeviceAllocator::get(), keys, dtype)
                              : at::detail::empty_generic(sizes, &DeviceAllocator::get(), keys, dtype,
                                                          given.back().toOptional<c10::MemoryFormat>()));
  torch::jit::drop(*stack, kArguments);
  torch::jit::push(*stack, std::move(made));
}

void call_cpu_kernel(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  op.callBoxedForDispatchKey(c10::DispatchKey::CPU, *stack);
}

// A library that replaces copy_ can fall back on torch's own, which comes here. Python has a kernel for _copy_from.
void copy_elements(at::TensorIterator& operands, bool non_blocking) {
  torch::jit::Stack stack = {operands.tensor(1), operands.tensor(0), non_blocking};
  c10::Dispatcher::singleton()
      .findSchemaOrThrow("aten::_copy_from", "")
      .callBoxedForDispatchKey(c10::DispatchKey::CUDA, stack);
}

// What a build with CUDA or ROCm has of its own.
struct Replaced {
  const c10::impl::DeviceGuardImplInterface* guard = nullptr;
  c10::Allocator* allocator = nullptr;
  std::array<char, sizeof(Hooks)> hooks{};
  std::vector<c10::RegistrationHandleRAII> kernels;
};
Replaced* replaced = nullptr;

auto& guard_slot() { return c10::impl::device_guard_impl_registry[static_cast<size_t>(c10::kCUDA)]; }
// torch makes its hooks once, as it is imported, and has no way to exchange them. They have no data.
void* hooks_in_use() { return const_cast<at::CUDAHooksInterface*>(&at::detail::getCUDAHooks()); }

void add_kernel(const char* name, const char* overload, c10::KernelFunction kernel) {
  struct Silence final : c10::WarningHandler {
    void process(const c10::Warning& /*warning*/) override {}
  } silence;
  const c10::WarningUtils::WarningHandlerGuard quiet(&silence);
  replaced->kernels.push_back(c10::Dispatcher::singleton().registerImpl({name, overload}, c10::DispatchKey::CUDA,
                                                                        std::move(kernel), {}, nullptr, "wavecast"));
}

}  // namespace

extern "C" {

void configure(int devices, int64_t capacity) {
  device_count = static_cast<c10::DeviceIndex>(devices);
  if (current_device >= device_count) current_device = 0;
  Memory::get().configure(devices, capacity);
}

void install(Callback callback) {
  static const auto* const guard = new DeviceGuard;
  python = callback;
  replaced = new Replaced{guard_slot().exchange(guard)};
  if (replaced->guard != nullptr && replaced->guard->deviceCount() > 0) {
    replaced->allocator = c10::GetAllocator(c10::kCUDA);
  } else {
    // It could not be put back.
    at::native::copy_stub.set_cuda_dispatch_ptr(copy_elements);
  }
  c10::SetAllocator(c10::kCUDA, &DeviceAllocator::get(), UINT8_MAX);
  std::memcpy(replaced->hooks.data(), hooks_in_use(), sizeof(Hooks));
  new (hooks_in_use()) Hooks;
  add_kernel("aten::empty", "memory_format", c10::KernelFunction::makeFromBoxedFunction<make_empty<false>>());
  add_kernel("aten::empty_strided", "", c10::KernelFunction::makeFromBoxedFunction<make_empty<true>>());
}

void uninstall() {
  guard_slot() = replaced->guard;
  if (replaced->allocator != nullptr) c10::SetAllocator(c10::kCUDA, replaced->allocator, UINT8_MAX);
  std::memcpy(hooks_in_use(), replaced->hooks.data(), sizeof(Hooks));
  delete std::exchange(replaced, nullptr);
}

// For an operator that touches no element, such as a view.
void use_cpu_kernel(const char* name, const char* overload) {
  add_kernel(name, overload, c10::KernelFunction::makeFromBoxedFunction<call_cpu_kernel>());
}

void mark_as_number(c10::TensorImpl* tensor) { tensor->set_wrapped_number(true); }

void copy_number_mark(const c10::TensorImpl* from, c10::TensorImpl* to) {
  to->set_wrapped_number(from->is_wrapped_number());
}

void swap_memory(c10::StorageImpl* storage, c10::StorageImpl* other) {
  const size_t size = other->nbytes();
  other->set_nbytes(storage->nbytes());
  storage->set_nbytes(size);
  std::swap(storage->mutable_data_ptr(), other->mutable_data_ptr());
}

int get_device() { return current_device; }
void set_device(int device) { current_device = static_cast<c10::DeviceIndex>(device); }
int64_t get_stream(int device) { return current_streams.at(device); }
void set_stream(int device, int64_t stream) { current_streams.at(device) = stream; }

bool hold(uint64_t address, Block* block) { return Memory::get().hold(address, *block); }
void release(uint64_t start) { Memory::get().release(start); }
uint64_t next_freed(uint64_t* serial) { return Memory::get().next_freed(*serial); }
uint64_t latest_serial() { return Memory::get().serial(); }
uint64_t first_address() { return Memory::kFirst; }
uint64_t high_water() { return Memory::get().high_water(); }

void get_statistics(int device, Statistics* to) {
  Memory::get().with_statistics(device, [&](Statistics& own) { *to = own; });
}
void set_statistics(int device, const Statistics* from) {
  Memory::get().with_statistics(device, [&](Statistics& own) { own = *from; });
}

}  // extern "C"

}  // namespace wavecast::torch_device

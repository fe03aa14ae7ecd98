// The state of a "cuda" random generator: a seed and an offset, which Triton programs read for their own Philox.
#pragma once

#include <ATen/EmptyTensor.h>
#include <c10/core/GeneratorImpl.h>

namespace wavecast::torch_device {

class Generator final : public c10::GeneratorImpl {
 public:
  explicit Generator(c10::DeviceIndex device)
      : GeneratorImpl({c10::kCUDA, device}, c10::DispatchKeySet(c10::DispatchKey::CUDA)) {}

  [[nodiscard]] uint64_t current_seed() const override { return (*state_)[0]; }
  [[nodiscard]] uint64_t get_offset() const override { return (*state_)[1]; }
  void set_current_seed(uint64_t seed) override { *state_ = {seed, 0}; }
  void set_offset(uint64_t offset) override { (*state_)[1] = offset; }
  uint64_t seed() override {
    set_current_seed(c10::detail::getNonDeterministicRandom(true));
    return (*state_)[0];
  }

  [[nodiscard]] c10::intrusive_ptr<c10::TensorImpl> get_state() const override {
    const at::TensorBase bytes = at::detail::empty_cpu({sizeof(State)}, c10::kByte);
    std::memcpy(bytes.data_ptr(), state_->data(), sizeof(State));
    return bytes.getIntrusivePtr();
  }
  void set_state(const c10::TensorImpl& bytes) override {
    TORCH_CHECK(
        bytes.is_cpu() && bytes.dtype() == c10::kByte && bytes.is_contiguous() && bytes.numel() == sizeof(State),
        "the state of a GPU's generator is a torch.ByteTensor of 16 elements");
    std::memcpy(state_->data(), bytes.data(), sizeof(State));
  }

  // These share the state, and do not copy it.
  [[nodiscard]] c10::intrusive_ptr<c10::GeneratorImpl> graphsafe_get_state() const override {
    auto twin = c10::make_intrusive<Generator>(device().index());
    twin->state_ = state_;
    return twin;
  }
  void graphsafe_set_state(const c10::intrusive_ptr<c10::GeneratorImpl>& other) override {
    state_ = dynamic_cast<const Generator&>(*other).state_;
  }

 private:
  using State = std::array<uint64_t, 2>;

  [[nodiscard]] Generator* clone_impl() const override {
    auto* copy = new Generator(device().index());
    *copy->state_ = *state_;
    return copy;
  }

  std::shared_ptr<State> state_ = std::make_shared<State>(State{c10::default_rng_seed_val, 0});
};

}  // namespace wavecast::torch_device

// The HIP runtime of a Python program's extensions keeps next to nothing. wavecast/triton/extensions/calls.py does the
// work, so that it meets torch's and Triton's on the same streams.
#pragma once

#include <hip/hip_runtime_api.h>

#include <cstdint>
#include <initializer_list>
#include <type_traits>

namespace wavecast::extensions {

// A negative answer is a hipError_t, which becomes the thread's last. What Python raises is thrown, since few
// extensions look at a result.
int64_t answer_to(const char* request, std::initializer_list<int64_t> words);

hipError_t failure(hipError_t error);

template <class To, class From>
To converted(From value) {
  if constexpr (std::is_pointer_v<To> != std::is_pointer_v<From>) {
    return reinterpret_cast<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

template <class... Words>
int64_t ask(const char* request, Words... words) {
  return answer_to(request, {converted<int64_t>(words)...});
}

template <class... Words>
hipError_t tell(const char* request, Words... words) {
  const int64_t answer = ask(request, words...);
  return answer < 0 ? static_cast<hipError_t>(-answer) : hipSuccess;
}

template <class Value, class... Words>
hipError_t fetch(Value* place, const char* request, Words... words) {
  if (place == nullptr) return failure(hipErrorInvalidValue);
  const int64_t answer = ask(request, words...);
  if (answer < 0) return static_cast<hipError_t>(-answer);
  *place = converted<Value>(answer);
  return hipSuccess;
}

}  // namespace wavecast::extensions

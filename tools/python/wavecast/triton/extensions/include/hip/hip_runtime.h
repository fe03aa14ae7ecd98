// torch.version.hip tells libraries that this is ROCm 7, so they count on more than older headers have.
#pragma once

#include <hip/hip_version.h>

#if HIP_VERSION_MAJOR < 7
// Only the authors of profilers need the header that it brings in, and wavecast does not carry that.
#undef USE_PROF_API
#ifdef __cplusplus
#include <unordered_map>
#endif
#endif

#include_next <hip/hip_runtime.h>

#if HIP_VERSION_MAJOR < 7
#define hipDeviceAttributeNumberOfXccs ((hipDeviceAttribute_t)(hipDeviceAttributeWallClockRate + 1))
#define hipDeviceAttributePciChipId ((hipDeviceAttribute_t)(hipDeviceAttributeWallClockRate + 2))
#endif

// Predicting one launch again and again, on machines that differ only in their rates and latencies.
#pragma once

#include <memory>

#include "models/prediction.h"

namespace wavecast {

struct Traffic;

// Where the launch's requests go depends only on the chip's and the caches' shapes, and finding out can take most of a
// prediction's time. The first call leaves it in `traffic`, and later ones take it from there.
Prediction predict_again(const Launch& launch, std::span<const Buffer> buffers, const Arch& arch,
                         const Occupancy& occupancy, const PredictOptions& options,
                         std::shared_ptr<const Traffic>& traffic);

}  // namespace wavecast

// Executes the launches of a job, with the checks that the options ask for.
#pragma once

#include "tools/driver.h"

namespace wavecast {

// Fills in each launch's report, and drops those after one that stops. Returns the buffers as they are at the end.
GlobalMemory execute_job(const Job& job, const RunOptions& options, std::vector<Report>& reports);

}  // namespace wavecast

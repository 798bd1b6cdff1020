// The measure of sampling noise that the differential page and diff's table share.
#pragma once

#include <cstddef>

#include "sonde/base/notice.h"

namespace sonde::flamegraph {

// How many standard deviations keep the chance of any false mark among `tests` changes at 1%.
double noise_deviations(size_t tests);
// For a comparison of folded text.
Notice unknown_noise_notice();

}  // namespace sonde::flamegraph

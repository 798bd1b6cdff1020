// The measure of sampling noise that the differential page and diff's table share.
#pragma once

#include <cstddef>

namespace sonde::flamegraph {

// How many standard deviations keep the chance of any false mark among `tests` changes at 1%.
double noise_deviations(size_t tests);

}  // namespace sonde::flamegraph

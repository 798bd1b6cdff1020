#include "sonde/flamegraph/noise.h"

#include <algorithm>
#include <cmath>

namespace sonde::flamegraph {

// Bonferroni's correction, and then bisection on the two tails of the normal distribution.
double noise_deviations(size_t tests) {
  constexpr double kChanceOfAnyFalseMark = 0.01, kMostDeviations = 10, kPrecision = 1e-6;
  const double chance = kChanceOfAnyFalseMark / std::max<size_t>(tests, 1);
  double low = 0;
  double high = kMostDeviations;
  while (high - low > kPrecision) {
    const double middle = (low + high) / 2;
    if (std::erfc(middle / std::sqrt(2.0)) > chance)
      low = middle;
    else
      high = middle;
  }
  return high;
}

Notice unknown_noise_notice() {
  return {"folded text does not count its samples, so sampling noise is unknown and every change is marked",
          "compare recordings, or the text of 'perf script', to tell changes from noise"};
}

}  // namespace sonde::flamegraph

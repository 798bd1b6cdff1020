#include "sonde/diff/student.h"

#include <cmath>
#include <numbers>

namespace sonde::diff {
namespace {

constexpr double kRightAngle = std::numbers::pi / 2;

// The chance that |t| is under sqrt(freedom) * tan(angle). With whole degrees of freedom it is a finite series in the
// cosine: Abramowitz and Stegun, 26.7.3 and 26.7.4.
double chance_within(double angle, uint32_t freedom) {
  const bool is_odd = freedom % 2 == 1;
  const double cosine = std::cos(angle);
  double term = is_odd ? cosine : 1;
  double sum = 0;
  for (uint32_t power = is_odd ? 1 : 0; power + 2 <= freedom; power += 2) {
    sum += term;
    term *= cosine * cosine * (power + 1) / (power + 2);
  }
  return is_odd ? (angle + std::sin(angle) * sum) / kRightAngle : std::sin(angle) * sum;
}

}  // namespace

double student_deviations(double deviations, uint32_t freedom) {
  constexpr int kHalvings = 48;
  const double wanted = std::erf(deviations / std::numbers::sqrt2);
  double low = 0;
  double high = kRightAngle;
  for (int step = 0; step < kHalvings; ++step) {
    const double middle = (low + high) / 2;
    if (chance_within(middle, freedom) < wanted)
      low = middle;
    else
      high = middle;
  }
  return std::sqrt(freedom) * std::tan(low);
}

}  // namespace sonde::diff

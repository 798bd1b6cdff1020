// Student's t distribution, for judging by a spread that is itself known from only a few runs.
#pragma once

#include <cstdint>

namespace sonde::diff {

// The t, for that many degrees of freedom, that chance passes as rarely as it does `deviations` of a known spread.
double student_deviations(double deviations, uint32_t freedom);

}  // namespace sonde::diff

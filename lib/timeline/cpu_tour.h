// Only a switch tells who has a CPU, and a busy or an idle one may have none for a whole trace.
#pragma once

namespace sonde::timeline {

// Runs a thread for some microseconds on each CPU that we may use. One that it cannot get soon is left out.
void cause_a_switch_on_each_cpu();

}  // namespace sonde::timeline

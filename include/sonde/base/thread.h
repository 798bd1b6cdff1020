// The one way to start a thread. There may be none to have, so every caller can do without.
#pragma once

#include <functional>
#include <thread>

namespace sonde {

// It is not joinable where the system refuses, as under a limit on tasks or memory. `work` is then not done.
std::jthread start_thread(std::function<void()> work);

}  // namespace sonde

#include "sonde/base/thread.h"

#include <system_error>

namespace sonde {

std::jthread start_thread(std::function<void()> work) {
  try {
    return std::jthread(std::move(work));
  } catch (const std::system_error&) {
    return {};
  }
}

}  // namespace sonde

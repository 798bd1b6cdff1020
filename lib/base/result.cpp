#include "sonde/base/result.h"

#include <cstring>

namespace sonde {

Error Error::within(std::string_view what) && {
  message = fmt::format("{}: {}", what, message);
  return std::move(*this);
}

std::string errno_text(int code) {
  char buffer[128];
  return strerror_r(code, buffer, sizeof buffer);
}

}  // namespace sonde

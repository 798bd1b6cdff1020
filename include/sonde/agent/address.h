// Where to listen.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "sonde/base/file.h"

namespace sonde::agent {

struct ListenAddress {
  // PORT, HOST:PORT or [HOST]:PORT, where HOST is numeric or "localhost". Without one, it is loopback.
  static Result<ListenAddress> parse(std::string_view text);
  std::string text() const;
  bool is_loopback() const { return host.starts_with("127.") || host == "::1"; }
  // A socket that listens there. Where the port is 0, it becomes the one that the kernel has chosen.
  Result<UniqueFd> listen();

  std::string host;
  uint16_t port = 0;
};

}  // namespace sonde::agent

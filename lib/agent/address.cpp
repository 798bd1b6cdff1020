#include "sonde/agent/address.h"

#include <arpa/inet.h>
#include <sys/socket.h>

#include <cerrno>
#include <optional>

#include "sonde/base/text.h"

namespace sonde::agent {
namespace {

union SocketAddress {
  sockaddr any;
  sockaddr_in v4;
  sockaddr_in6 v6;
};

std::optional<SocketAddress> socket_address(const ListenAddress& address) {
  if (sockaddr_in v4{AF_INET, htons(address.port)}; ::inet_pton(AF_INET, address.host.c_str(), &v4.sin_addr) == 1)
    return SocketAddress{.v4 = v4};
  if (sockaddr_in6 v6{AF_INET6, htons(address.port)}; ::inet_pton(AF_INET6, address.host.c_str(), &v6.sin6_addr) == 1)
    return SocketAddress{.v6 = v6};
  return std::nullopt;
}

}  // namespace

Result<ListenAddress> ListenAddress::parse(std::string_view text) {
  const size_t colon = text.rfind(':');
  std::string_view host = colon == std::string_view::npos ? "" : text.substr(0, colon);
  const bool has_brackets = host.starts_with('[') && host.ends_with(']');
  if (has_brackets) host = host.substr(1, host.size() - 2);
  const bool is_ambiguous = !has_brackets && host.find(':') != std::string_view::npos;
  const auto port = parse_integer<uint16_t>(text.substr(colon + 1));
  ListenAddress address{std::string(host.empty() || host == "localhost" ? "127.0.0.1" : host), port.value_or(0)};
  if (port && !is_ambiguous && socket_address(address)) return address;
  return usage_error("'{}' is not a port, or a numeric address and a port", text)
      .with_hint("write, say, 6060 for loopback, 10.0.0.5:6060 or [::1]:6060");
}

std::string ListenAddress::text() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port) : fmt::format("[{}]:{}", host, port);
}

Result<UniqueFd> ListenAddress::listen() {
  constexpr int kBacklog = 16;
  std::optional<SocketAddress> address = socket_address(*this);
  if (!address) return fail("'{}' is not a numeric address", host);
  UniqueFd socket(::socket(address->any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const int on = 1;
  socklen_t size = sizeof *address;
  // A restart must not wait for the last run's connections to fade.
  if (!socket || ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      ::bind(socket.get(), &address->any, size) != 0 || ::listen(socket.get(), kBacklog) != 0 ||
      ::getsockname(socket.get(), &address->any, &size) != 0)
    return system_error(errno, "cannot listen on {}", text()).with_hint("give --listen another port or address");
  port = ntohs(address->any.sa_family == AF_INET ? address->v4.sin_port : address->v6.sin6_port);
  return socket;
}

}  // namespace sonde::agent

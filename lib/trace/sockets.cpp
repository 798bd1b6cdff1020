#include "sockets.h"

#include <arpa/inet.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>

#include "sonde/base/bytes.h"
#include "sonde/base/result.h"
#include "sonde/bpf/call_types.h"
#include "value_names.h"

namespace sonde::trace {
namespace {

// What is cut short is filled with zeros.
template <typename T>
T load_part(std::string_view bytes) {
  T value{};
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

std::string host_text(int family, const void* address) {
  char text[INET6_ADDRSTRLEN];
  return ::inet_ntop(family, address, text, sizeof text);
}

std::string endpoint_text(int family, const void* address, uint16_t port) {
  const std::string host = host_text(family, address);
  return family == AF_INET6 ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

std::string family_name(uint16_t family) {
  std::string name;
  find_value_names("FAMILY")->append(family, name);
  return name;
}

// One that starts with a NUL is in no folder.
std::string unix_name(std::string_view name) {
  return name.starts_with('\0') ? '@' + std::string(name.substr(1)) : std::string(until_nul(name));
}

std::string internet_socket_text(const SocketFacts& facts) {
  std::string text = "RAW";
  if (facts.type != SOCK_RAW) text = fmt::format("IP-{}", facts.protocol);
  if (facts.protocol == IPPROTO_TCP) text = "TCP";
  if (facts.protocol == IPPROTO_UDP) text = "UDP";
  if (facts.family == AF_INET6) text += "v6";
  if (facts.port == 0) return fmt::format("{}:[{}]", text, facts.inode);
  text += ":[" + endpoint_text(facts.family, facts.address, facts.port);
  if (facts.peer_port) text += "->" + endpoint_text(facts.family, facts.peer_address, ntohs(facts.peer_port));
  return text + ']';
}

std::string unix_socket_text(const SocketFacts& facts) {
  std::string text = fmt::format("{}:[{}", facts.type == SOCK_STREAM ? "UNIX-STREAM" : "UNIX", facts.inode);
  if (facts.peer_inode) text += fmt::format("->{}", facts.peer_inode);
  const std::string_view name(facts.name, std::min<size_t>(facts.name_size, sizeof facts.name));
  if (!name.empty()) text += fmt::format(",\"{}\"", unix_name(name));
  return text + ']';
}

}  // namespace

std::string socket_text(std::string_view bytes) {
  const auto facts = load_part<SocketFacts>(bytes);
  if (facts.family == AF_INET || facts.family == AF_INET6) return internet_socket_text(facts);
  if (facts.family == AF_UNIX) return unix_socket_text(facts);
  return fmt::format("{}:[{}]", family_name(facts.family), facts.inode);
}

std::string socket_address_text(std::string_view address) {
  const auto family = load_part<sa_family_t>(address);
  std::string text = "{ .family: " + family_name(family);
  if (family == AF_INET) {
    const auto internet = load_part<sockaddr_in>(address);
    text += fmt::format(", port: {}, addr: {}", ntohs(internet.sin_port), host_text(family, &internet.sin_addr));
  } else if (family == AF_INET6) {
    const auto internet = load_part<sockaddr_in6>(address);
    text += fmt::format(", port: {}, addr: {}", ntohs(internet.sin6_port), host_text(family, &internet.sin6_addr));
  } else if (family == AF_UNIX && address.size() > sizeof family) {
    text += ", path: " + unix_name(address.substr(sizeof family));
  }
  return text + " }";
}

}  // namespace sonde::trace

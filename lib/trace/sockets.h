// Sockets and their addresses as text. It is not escaped.
#pragma once

#include <string>
#include <string_view>

namespace sonde::trace {

// From SocketFacts, as strace has them: `TCP:[127.0.0.1:80->127.0.0.1:4321]`, `UNIX-STREAM:[12->13,"/run/a"]`.
std::string socket_text(std::string_view facts);
// From a sockaddr, as perf has them: `{ .family: INET, port: 80, addr: 127.0.0.1 }`.
std::string socket_address_text(std::string_view address);

}  // namespace sonde::trace

#include "http_server.h"

#ifdef SONDE_STATIC

namespace sonde::agent {

Result<std::unique_ptr<HttpServer>> HttpServer::start(UniqueFd /*socket*/, Handler /*handler*/) {
  return fail("the static build has no HTTP server").with_hint("install the package, or drop --listen");
}

}  // namespace sonde::agent

#else

#include <microhttpd.h>
#include <poll.h>
#include <sys/socket.h>

#include <condition_variable>
#include <map>
#include <mutex>

#include "sonde/base/progress.h"
#include "sonde/base/shared_library.h"
#include "sonde/base/text.h"

namespace sonde::agent {
namespace {

class MicroServer final : public HttpServer {
 public:
  explicit MicroServer(Handler handler) : handler_(std::move(handler)) {}
  MicroServer(const MicroServer&) = delete;
  ~MicroServer() override {
    if (!daemon_) return;
    std::unique_lock lock(mutex_);
    closed_.wait_for(lock, std::chrono::seconds(1), [this] { return clients_.empty(); });
    lock.unlock();
    stop_daemon_(daemon_);
  }

  Status open(UniqueFd socket) {
    constexpr unsigned kMostConnections = 16;
    constexpr size_t kMostRequestBytes = size_t{16} << 10;
    const SharedLibrary library = SONDE_TRY(SharedLibrary::load("libmicrohttpd.so.12", "libmicrohttpd12"));
    decltype(&MHD_start_daemon) start_daemon = nullptr;
    SONDE_TRY(library.find("MHD_start_daemon", start_daemon));
    SONDE_TRY(library.find("MHD_stop_daemon", stop_daemon_));
    SONDE_TRY(library.find("MHD_get_connection_info", connection_info_));
    SONDE_TRY(library.find("MHD_lookup_connection_value", lookup_));
    SONDE_TRY(library.find("MHD_create_response_from_buffer", create_response_));
    SONDE_TRY(library.find("MHD_add_response_header", add_header_));
    SONDE_TRY(library.find("MHD_queue_response", queue_response_));
    SONDE_TRY(library.find("MHD_destroy_response", destroy_response_));
    const unsigned flags = MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC;
    daemon_ = start_daemon(flags, 0, nullptr, nullptr, &on_request, this,          //
                           MHD_OPTION_LISTEN_SOCKET, socket.release(),             //
                           MHD_OPTION_CONNECTION_LIMIT, kMostConnections,          //
                           MHD_OPTION_CONNECTION_MEMORY_LIMIT, kMostRequestBytes,  //
                           MHD_OPTION_NOTIFY_CONNECTION, &on_connection, this, MHD_OPTION_END);
    return daemon_ ? Status() : fail("libmicrohttpd cannot start").with_hint("raise the limit on tasks or files");
  }

  // The library's own limit is on silence, which a client that sends a byte now and then never reaches.
  void expire() override {
    const uint64_t now = monotonic_nanos();
    const std::lock_guard lock(mutex_);
    for (const auto& [connection, client] : clients_)
      if (now >= client.deadline) ::shutdown(client.socket, SHUT_RDWR);  // it fails only for one that has ended
  }

 private:
  struct Client {
    int socket;
    uint64_t deadline;
  };

  int socket_of(MHD_Connection* connection) const {
    return connection_info_(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
  }

  // The library closes a socket only after it has told of the end.
  static void on_connection(void* self, MHD_Connection* connection, void** /*context*/,
                            MHD_ConnectionNotificationCode change) {
    constexpr uint64_t kUsualTime = 10 * kNanosPerSecond;
    auto& server = *static_cast<MicroServer*>(self);
    const std::lock_guard lock(server.mutex_);
    if (change == MHD_CONNECTION_NOTIFY_STARTED)
      server.clients_[connection] = {server.socket_of(connection), monotonic_nanos() + kUsualTime};
    else
      server.clients_.erase(connection);
    server.closed_.notify_one();
  }

  // It answers as soon as the headers are there, so no body is ever read.
  static MHD_Result on_request(void* self, MHD_Connection* connection, const char* path, const char* method,
                               const char* /*version*/, const char* /*body*/, size_t* /*size*/, void** /*context*/) {
    auto& server = *static_cast<MicroServer*>(self);
    if (std::string_view(method) != "GET")
      return server.send(connection, {HttpStatus::kMethodNotAllowed, "only GET is served\n"});
    return server.send(connection, server.handler_(server.request_on(connection, path)));
  }

  HttpRequest request_on(MHD_Connection* connection, const char* path) {
    const auto argument = [this, connection](const char* name) -> std::optional<std::string_view> {
      const char* const value = lookup_(connection, MHD_GET_ARGUMENT_KIND, name);
      if (!value) return std::nullopt;
      return value;
    };
    const auto extend = [this, connection](uint64_t nanos) {
      const std::lock_guard lock(mutex_);
      clients_.at(connection).deadline += nanos;
    };
    const auto is_abandoned = [socket = socket_of(connection)] {
      pollfd watched{socket, POLLRDHUP, 0};
      return ::poll(&watched, 1, 0) > 0;
    };
    return {path, argument, extend, is_abandoned};
  }

  MHD_Result send(MHD_Connection* connection, HttpAnswer answer) const {
    const std::unique_ptr<MHD_Response, decltype(destroy_response_)> response(
        create_response_(answer.body.size(), answer.body.data(), MHD_RESPMEM_MUST_COPY), destroy_response_);
    const auto add = [&](const char* name, const char* value) {
      return add_header_(response.get(), name, value) == MHD_YES;
    };
    if (!response || !add("Content-Type", answer.type) || !add("Connection", "close") ||
        !add("X-Content-Type-Options", "nosniff"))
      return MHD_NO;
    // With this, pprof shows the text of an error.
    if (answer.status != HttpStatus::kOk && !add("X-Go-Pprof", "1")) return MHD_NO;
    return queue_response_(connection, static_cast<unsigned>(answer.status), response.get());
  }

  const Handler handler_;
  decltype(&MHD_stop_daemon) stop_daemon_ = nullptr;
  decltype(&MHD_get_connection_info) connection_info_ = nullptr;
  decltype(&MHD_lookup_connection_value) lookup_ = nullptr;
  decltype(&MHD_create_response_from_buffer) create_response_ = nullptr;
  decltype(&MHD_add_response_header) add_header_ = nullptr;
  decltype(&MHD_queue_response) queue_response_ = nullptr;
  decltype(&MHD_destroy_response) destroy_response_ = nullptr;
  MHD_Daemon* daemon_ = nullptr;

  std::mutex mutex_;
  std::condition_variable closed_;
  std::map<MHD_Connection*, Client> clients_;
};

}  // namespace

Result<std::unique_ptr<HttpServer>> HttpServer::start(UniqueFd socket, Handler handler) {
  auto server = std::make_unique<MicroServer>(std::move(handler));
  SONDE_TRY(server->open(std::move(socket)));
  return server;
}

}  // namespace sonde::agent

#endif

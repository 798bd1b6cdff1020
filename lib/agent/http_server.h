// Answers GET requests, with GNU libmicrohttpd. Each connection has a thread and one request, and their number, the
// size of a request and the time that it takes are all bounded.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "sonde/base/file.h"

namespace sonde::agent {

enum class HttpStatus : unsigned {
  kOk = 200,
  kBadRequest = 400,
  kNotFound = 404,
  kMethodNotAllowed = 405,
  kTooManyRequests = 429,
  kUnavailable = 503,
};

struct HttpAnswer {
  HttpStatus status;
  std::string body;
  const char* type = "text/plain; charset=utf-8";
};

struct HttpRequest {
  std::string_view path;
  std::function<std::optional<std::string_view>(const char* name)> argument;
  // Adds to the time that the connection may take.
  std::function<void(uint64_t nanos)> extend;
  // Also true once its time is up.
  std::function<bool()> is_abandoned;
};

class HttpServer {
 public:
  using Handler = std::function<HttpAnswer(const HttpRequest&)>;

  static Result<std::unique_ptr<HttpServer>> start(UniqueFd socket, Handler handler);
  // Gives the answers that are on their way a moment, and then waits for the handlers.
  virtual ~HttpServer() = default;

  // Ends the connections whose time is up. Call it a few times a second.
  virtual void expire() = 0;
};

}  // namespace sonde::agent

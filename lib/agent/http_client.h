// POST over HTTP or HTTPS, with libcurl. It keeps its connection, follows no redirect, and is for one thread at a time.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "sonde/base/result.h"

namespace sonde::agent {

struct HttpPost {
  std::string url;
  std::vector<std::string> headers;
  std::string user, password;  // for basic authentication, where there is a user
  std::string ca_file;         // in place of the system's authorities
  std::string body;
};

struct HttpReply {
  long status = 0;
  std::string text;  // its start
  uint64_t retry_after_seconds = 0;
};

class HttpClient {
 public:
  // `gives_up` is asked at least once a second while a request is under way.
  static Result<std::unique_ptr<HttpClient>> create(std::function<bool()> gives_up);
  virtual ~HttpClient() = default;

  // Fails where no whole answer came in time.
  virtual Result<HttpReply> post(const HttpPost& request) = 0;
};

}  // namespace sonde::agent

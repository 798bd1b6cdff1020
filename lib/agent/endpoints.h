// What the listener serves. Any thread may call it.
#pragma once

#include <atomic>

#include "http_server.h"
#include "sonde/agent/collector.h"

namespace sonde::agent {

class Endpoints {
 public:
  Endpoints(Collector& collector, Metrics& metrics) : collector_(collector), metrics_(metrics) {}

  HttpAnswer answer(const HttpRequest& request);

 private:
  static constexpr int kMostProfilesAtOnce = 4;

  HttpAnswer answer_with_profile(const HttpRequest& request);
  HttpAnswer collect(const HttpRequest& request, uint64_t nanos);

  Collector& collector_;
  Metrics& metrics_;
  std::atomic<int> profiles_under_way_ = 0;
};

}  // namespace sonde::agent

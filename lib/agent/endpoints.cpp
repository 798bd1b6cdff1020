#include "endpoints.h"

#include "sonde/base/progress.h"
#include "sonde/base/text.h"

namespace sonde::agent {

HttpAnswer Endpoints::answer(const HttpRequest& request) {
  if (request.path == "/metrics") return {HttpStatus::kOk, metrics_.text(), "text/plain; version=0.0.4; charset=utf-8"};
  if (request.path == "/debug/pprof/profile") return answer_with_profile(request);
  return {HttpStatus::kNotFound, "sonde agent serves /debug/pprof/profile?seconds=N and /metrics\n"};
}

HttpAnswer Endpoints::answer_with_profile(const HttpRequest& request) {
  constexpr uint32_t kMostSeconds = 300;
  const auto seconds = parse_integer<uint32_t>(request.argument("seconds").value_or("30"));  // as in Go
  if (!seconds || *seconds == 0 || *seconds > kMostSeconds)
    return {HttpStatus::kBadRequest, fmt::format("seconds is a whole number from 1 to {}\n", kMostSeconds)};
  HttpAnswer answer{HttpStatus::kTooManyRequests, fmt::format("{} profiles are being taken\n", kMostProfilesAtOnce)};
  if (profiles_under_way_.fetch_add(1) < kMostProfilesAtOnce)
    answer = collect(request, *seconds * kNanosPerSecond);
  else
    ++metrics_.scrapes_refused;
  --profiles_under_way_;
  return answer;
}

HttpAnswer Endpoints::collect(const HttpRequest& request, uint64_t nanos) {
  constexpr std::chrono::milliseconds kTimeBetweenLooks{500};
  const std::shared_ptr<Collector::Window> window = collector_.ask(monotonic_nanos(), nanos);
  if (!window) return {HttpStatus::kUnavailable, "the agent is starting or stopping\n"};
  request.extend(nanos);
  std::future<std::string> profile = window->profile.get_future();
  while (profile.wait_for(kTimeBetweenLooks) != std::future_status::ready)
    if (request.is_abandoned()) return {HttpStatus::kUnavailable, "the connection has ended\n"};
  Result<std::string> packed = exporters::pprof::gzipped(profile.get());
  if (!packed) return {HttpStatus::kUnavailable, packed.error().message + '\n'};
  ++metrics_.scrapes;
  return {HttpStatus::kOk, packed.take(), "application/octet-stream"};
}

}  // namespace sonde::agent

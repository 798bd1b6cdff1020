#include "sonde/agent/agent.h"

#include <sys/utsname.h>

#include <algorithm>

#include "endpoints.h"
#include "pusher.h"
#include "sampling.h"
#include "sonde/agent/writer.h"

namespace sonde::agent {
namespace {

constexpr Keep kUsualKeep{.bytes = uint64_t{1} << 30, .nanos = 3 * 24 * 3600 * kNanosPerSecond};

// Adds the host, unless the user has named it, and returns it.
Result<std::string> settle_labels(std::vector<profile::Label>& labels) {
  // Pyroscope takes 30 by default, and both it and the agent add some.
  constexpr size_t kMostLabels = 16;
  if (labels.size() > kMostLabels) return usage_error("--label takes {} keys at most", kMostLabels);
  std::ranges::stable_sort(labels, {}, &profile::Label::key);
  if (const auto twice = std::ranges::adjacent_find(labels, {}, &profile::Label::key); twice != labels.end())
    return usage_error("--label gives '{}' two values", twice->key);
  if (const auto host = std::ranges::find(labels, profile::kHostLabel, &profile::Label::key); host != labels.end())
    return host->value;
  utsname machine{};
  if (::uname(&machine) != 0) return system_error(errno, "cannot get this machine's name");
  labels.push_back({std::string(profile::kHostLabel), machine.nodename});
  return labels.back().value;
}

std::string describe_keep(const Keep& keep) {
  constexpr double kNanosPerHour = 3600.0 * kNanosPerSecond;
  std::vector<std::string> bounds;
  if (keep.nanos) bounds.push_back(fmt::format("{:.3g} hours", static_cast<double>(keep.nanos) / kNanosPerHour));
  if (keep.bytes) bounds.push_back(format_size(keep.bytes));
  return join(bounds, " or ");
}

void announce(const AgentOptions& options, const Console& console) {
  const PushOptions& push = options.push;
  if (push.url.starts_with("http:") && (!push.token_file.empty() || !push.user.empty()))
    console.warn("the credentials go to the store unencrypted", "use an https:// URL");
  if (options.listen && !options.listen->is_loopback())
    console.warn("the listener has no authentication, and shows what runs here to all who can reach it",
                 "keep it behind a firewall or a proxy");
  if (options.listen) console.note(fmt::format("listening on http://{}", options.listen->text()));
  if (!push.url.empty()) console.note("pushing to " + push.url);
  console.note(fmt::format("sampling into {}, which keeps the last {}", options.folder, describe_keep(options.keep)));
}

}  // namespace

Result<uint64_t> parse_interval(std::string_view text) {
  constexpr uint64_t kShortest = 100 * kNanosPerMilli, kLongest = 600 * kNanosPerSecond;
  const uint64_t nanos = SONDE_TRY(parse_duration(text));
  if (nanos < kShortest || nanos > kLongest) return usage_error("it is from 100ms to 10m");
  return nanos - nanos % kNanosPerMilli;
}

Status run_agent(AgentOptions options, const Console& console) {
  SONDE_TRY(options.push.check());
  const std::string host = SONDE_TRY(settle_labels(options.labels));
  if (options.keep.bytes == 0 && options.keep.nanos == 0) options.keep = kUsualKeep;
  const std::string& version = options.recorder.version;
  RunLoop loop = SONDE_TRY(RunLoop::create());
  UniqueFd socket = options.listen ? SONDE_TRY(options.listen->listen()) : UniqueFd();

  // Each of these is used by the next, and must outlive it.
  Metrics metrics;
  const std::unique_ptr<Folder> folder = SONDE_TRY(Folder::open(options.folder, options.keep));
  std::unique_ptr<Pusher> pusher;
  WriterOptions writing{host};
  if (!options.push.url.empty()) {
    pusher = SONDE_TRY(Pusher::start({options.push, options.interval_nanos, version}, *folder, metrics, console));
    writing.on_file = [&pusher] { pusher->wake(); };
  }
  const std::unique_ptr<Writer> writer = SONDE_TRY(Writer::start(std::move(writing), *folder, metrics, console));
  Collector collector({.interval_nanos = options.interval_nanos,
                       .period_nanos = kNanosPerSecond / options.recorder.sampling.frequency,
                       .version = version,
                       .on_interval = [&writer](const ClosedInterval& interval) { writer->add(interval); }},
                      metrics, console);
  Endpoints endpoints(collector, metrics);
  std::unique_ptr<HttpServer> server;
  if (socket) server = SONDE_TRY(HttpServer::start(std::move(socket), std::bind_front(&Endpoints::answer, &endpoints)));

  const auto on_start = [&] {
    if (options.duration_nanos) loop.end_after(options.duration_nanos);
    announce(options, console);
  };
  const auto on_round = [&server] {
    if (server) server->expire();
  };
  Status sampled = Sampling{options.recorder, options.labels, options.interval_nanos, loop, collector, metrics, console,
                            on_start,         on_round}
                       .run();
  collector.finish();
  Status written = writer->finish();
  return sampled ? std::move(written) : std::move(sampled);
}

}  // namespace sonde::agent

#include "ftrace_source.h"

#include "sonde/base/text.h"
#include "sonde/perfetto/system_packets.h"

namespace sonde::perfetto {

Result<std::unique_ptr<FtraceSource>> FtraceSource::open(const FtraceConfig& config, bool is_only_source,
                                                         TraceStore& store, Observer observe, const Console& console) {
  auto session = SONDE_TRY(tracefs::Session::open(SONDE_TRY(tracefs::Tracefs::open())));
  const auto catalog = SONDE_TRY(timeline::EventCatalog::of(session->tracefs()));
  timeline::CaptureOptions options{.tids = config.tids, .markers = config.markers, .skip_failed_events = true};
  if (config.buffer_kb != 0) options.buffer_kb = config.buffer_kb;
  std::vector<std::string> unknown;
  for (const std::string& event : config.events)
    if (!catalog.add_matches(event, options.events) && !is_marker_event(event)) unknown.push_back(event);
  // A category lists the events of many kernels and drivers, so most of them are expected to be absent.
  for (const std::string& category : config.categories)
    for (const std::string_view pattern : category_events(category).value_or(std::vector<std::string_view>()))
      catalog.add_matches(pattern, options.events);

  const std::string hint = unknown.size() == 1 ? catalog.suggestion(unknown[0]) : "";
  if (options.events.empty() && !options.markers && is_only_source)
    return fail("there is nothing to record: this kernel lacks {}", join(unknown, ", ")).with_hint(hint);
  if (!unknown.empty()) console.warn("this kernel lacks these events: " + join(unknown, ", "), hint);

  timeline::Capture capture = SONDE_TRY(timeline::Capture::open(*session, std::move(options), console));
  if (!capture.failed_events().empty())
    console.warn("the kernel refused to enable " + join(capture.failed_events(), ", "));
  // Read now, because there may be no time for it at the end.
  if (config.symbolize) console.show(capture.symbols().problems());
  std::unique_ptr<FtraceSource> source(new FtraceSource(std::move(session), std::move(capture), config, store));
  source->observe_ = std::move(observe);
  source->unknown_events_ = std::move(unknown);
  return source;
}

FtraceSource::FtraceSource(std::unique_ptr<tracefs::Session> session, timeline::Capture capture,
                           const FtraceConfig& config, TraceStore& store)
    : session_(std::move(session)), capture_(std::move(capture)), decoder_(capture_.add_decoder(trace_)) {
  constexpr size_t kChunkSize = size_t{32} << 10;
  const FtraceEncoding encoding{.compact_sched = config.compact_sched,
                                .symbolize = config.symbolize,
                                .generic_events = config.generic_events,
                                .chunk_size = store.chunk_size(config.buffer, kChunkSize)};
  for (auto& encoder : encoders_) encoder = std::make_unique<FtraceEncoder>(encoding, store.sink(config.buffer));
}

timeline::Capture::PageHandler FtraceSource::page_handler() {
  return [this](uint32_t ring, uint32_t cpu, std::string_view page) {
    timeline::PageEvents events(decoder_, cpu, page);
    for (timeline::Event event; events.next(event);) {
      encoders_.at(ring)->add(event);
      if (event.type->kind != timeline::EventType::Kind::kLoss) ++events_;
      observe_(event);
    }
  };
}

void FtraceSource::flush() {
  for (const auto& encoder : encoders_) encoder->flush();
}

Status FtraceSource::stop() {
  Status stopped = capture_.stop(page_handler());
  flush();
  return stopped;
}

std::string FtraceSource::stats_packets() const {
  // The instance is our own, so its counts started from nothing.
  std::vector<tracefs::CpuStats> at_start = capture_.stats();
  for (tracefs::CpuStats& cpu : at_start) cpu = {.cpu = cpu.cpu};
  std::string packets = ftrace_stats_packet(proto::kStartOfTrace, at_start, unknown_events_, capture_.failed_events());
  packets += ftrace_stats_packet(proto::kEndOfTrace, capture_.stats());
  return packets;
}

std::vector<Notice> FtraceSource::losses() const {
  if (capture_.lost() == 0) return {};
  return {{fmt::format("{} events were lost because the kernel's buffer overran", format_count(capture_.lost())),
           "raise buffer_size_kb in ftrace_config, or record fewer events"}};
}

}  // namespace sonde::perfetto

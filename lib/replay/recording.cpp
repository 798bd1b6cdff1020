#include "sonde/replay/recording.h"

#include <algorithm>

#include "sonde/base/progress.h"
#include "sonde/replay/bundle.h"

namespace sonde::replay {
namespace {

constexpr uint64_t kBytesBetweenReleases = uint64_t{4} << 20;

bool every_event_has(const perfdata::Metadata& metadata, uint64_t field) {
  return std::all_of(metadata.events.begin(), metadata.events.end(),
                     [&](auto& event) { return event.attr.sample_type & field; });
}

Status resolve_filters(const perfdata::Metadata& metadata, std::string_view time_ranges, Filter& filter) {
  if (!filter.cpus.empty() && !every_event_has(metadata, PERF_SAMPLE_CPU))
    return fail("this recording does not say which CPU each sample is from")
        .with_hint("record with --sample-cpu or -a");
  if (time_ranges.empty()) return {};
  if (!every_event_has(metadata, PERF_SAMPLE_TIME))
    return fail("this recording's samples have no times").with_hint("drop --time");
  if (time_ranges.find('%') != std::string_view::npos && metadata.last_sample_time == 0)
    return fail("this recording's header does not give its length, which percentages in --time need")
        .with_hint("give START,STOP in seconds, or run 'sonde repair' on it first");
  filter.times = SONDE_TRY(parse_time_ranges(time_ranges, {metadata.first_sample_time, metadata.last_sample_time}));
  return {};
}

}  // namespace

Recording::Recording(perfdata::Reader reader, ReplayOptions options)
    : reader_(std::move(reader)), replay_(reader_.metadata(), std::move(options)) {}

Recording::~Recording() = default;

Result<std::unique_ptr<Recording>> Recording::open(const std::string& path, ReplayOptions options,
                                                   std::string_view time_ranges) {
  if (path_exists(path + "/data"))
    return over(SONDE_TRY(perfdata::Reader::open(path)), std::move(options), time_ranges);
  perfdata::Input input = SONDE_TRY(perfdata::open_input(path));
  std::unique_ptr<UnpackedBundle> bundle;
  if (is_bundle(input.bytes)) {
    bundle = SONDE_TRY(UnpackedBundle::unpack(input.bytes));
    bundle->direct_search_here(options.search);
    input.bytes = bundle->recording();
  }
  auto recording =
      SONDE_TRY(over(SONDE_TRY(perfdata::Reader::from_input(std::move(input))), std::move(options), time_ranges));
  recording->bundle_ = std::move(bundle);
  return recording;
}

Result<std::unique_ptr<Recording>> Recording::over(perfdata::Reader reader, ReplayOptions options,
                                                   std::string_view time_ranges) {
  SONDE_TRY(resolve_filters(reader.metadata(), time_ranges, options.filter));
  if (options.wall_clock) SONDE_TRY(check_wall_clock(reader.metadata()));
  options.search.recorded_before = reader.facts().modified_at;
  options.streamed = reader.facts().size == 0;
  return std::unique_ptr<Recording>(new Recording(std::move(reader), std::move(options)));
}

Status Recording::play(Consumer& consumer, bool show_progress) {
  const auto& events = metadata().events;
  if (std::any_of(events.begin(), events.end(), [](auto& event) { return !event.attr.exclude_kernel; }))
    replay_.machine().objects().prefetch_kernel_symbols();
  Progress progress("Reading", reader_.facts().size);
  uint64_t revision = reader_.revision(), unreleased = 0;
  const auto release_pages = [&] {
    reader_.release_pages(replay_.oldest_mapped_record());
    unreleased = 0;
    if (show_progress) progress.update(reader_.position());
  };
  for (bool more = true; more && consumer.wants_more();) {
    const perfdata::Chunk chunk = SONDE_TRY(reader_.next());
    if (std::exchange(revision, reader_.revision()) != reader_.revision()) replay_.refresh_events();
    more = !chunk.records.empty();
    if (more)
      replay_.push(chunk);
    else
      replay_.end_input();
    while (!replay_.deliver(consumer, kBytesBetweenReleases) && consumer.wants_more()) release_pages();
    if ((unreleased += chunk.records.size()) >= kBytesBetweenReleases || !more) release_pages();
    consumer.on_pause();
  }
  return {};
}

}  // namespace sonde::replay

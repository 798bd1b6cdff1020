#include "sonde/replay/recording.h"

#include <algorithm>

#include "sonde/base/progress.h"
#include "sonde/base/text.h"
#include "sonde/replay/bundle.h"
#include "sonde/replay/time_filter.h"

namespace sonde::replay {
namespace {

// Hands a file's chunks to its replay as they are needed, and lets go of the pages behind.
class Feeder {
 public:
  Feeder(perfdata::Reader& reader, Replay& replay, bool show_progress)
      : reader_(reader), replay_(replay), revision_(reader.revision()) {
    if (show_progress) progress_.emplace("Reading", reader.facts().size);
  }

  // As Replay::Supply::more.
  bool push_more(bool may_wait) {
    if (ended_ || (!may_wait && replay_.options().streamed)) return false;
    Result<perfdata::Chunk> chunk = reader_.next();
    if (reader_.revision() != revision_) replay_.refresh_events();
    revision_ = reader_.revision();
    ended_ = !chunk || chunk->records.empty();
    if (!chunk) {
      status_ = chunk.take_error();
      return false;
    }
    if (ended_)
      replay_.end_input();
    else
      replay_.push(*chunk);
    note_bytes(chunk->records.size());
    return true;
  }

  // Each byte is noted twice: as it is read, and as its turn comes, which in a file with no rounds is much later.
  void note_bytes(uint64_t count) {
    constexpr uint64_t kBytesBetweenReleases = uint64_t{2} << 20;
    unreleased_ += count;
    if (unreleased_ < kBytesBetweenReleases) return;
    unreleased_ = 0;
    reader_.release_pages(replay_.oldest_mapped_record());
    if (progress_) progress_->update(reader_.position());
  }

  Status take_status() { return std::move(status_); }

 private:
  perfdata::Reader& reader_;
  Replay& replay_;
  std::optional<Progress> progress_;
  uint64_t revision_;
  uint64_t unreleased_ = 0;
  bool ended_ = false;
  Status status_;
};

bool every_event_has(const perfdata::Metadata& metadata, uint64_t field) {
  return std::all_of(metadata.events.begin(), metadata.events.end(),
                     [&](auto& event) { return event.attr.sample_type & field; });
}

Status check_switches(Replay& replay) {
  for (const std::string& wanted : {replay.options().switch_on, replay.options().switch_off}) {
    if (wanted.empty()) continue;
    std::vector<std::string> names;
    for (const EventFacts& event : replay.setting().events) names.push_back(event.name);
    if (std::ranges::find(names, wanted) == names.end())
      return fail("the recording has no event '{}' to switch on or off at", wanted)
          .with_hint("choose from: " + join(names, ", "));
  }
  return {};
}

Status resolve_filters(const perfdata::Metadata& metadata, std::string_view time_ranges, Filter& filter) {
  if (!filter.cpus.empty() && !every_event_has(metadata, PERF_SAMPLE_CPU))
    return fail("this recording does not say which CPU each sample is from")
        .with_hint("record with --sample-cpu or -a");
  if (!time_ranges.empty()) filter.times = SONDE_TRY(time_ranges_in(metadata, time_ranges));
  return {};
}

}  // namespace

Result<std::vector<TimeRange>> time_ranges_in(const perfdata::Metadata& metadata, std::string_view text) {
  if (text.empty()) return std::vector<TimeRange>();
  if (!every_event_has(metadata, PERF_SAMPLE_TIME))
    return fail("this recording's samples have no times").with_hint("drop --time");
  if (text.find('%') != std::string_view::npos && metadata.last_sample_time == 0)
    return fail("this recording's header does not give its length, which percentages in --time need")
        .with_hint("give START,STOP in seconds, or run 'sonde repair' on it first");
  return parse_time_ranges(text, {metadata.first_sample_time, metadata.last_sample_time});
}

Recording::Recording(perfdata::Reader reader, ReplayOptions options)
    : reader_(std::move(reader)), replay_(reader_.metadata(), std::move(options)) {}

Result<std::unique_ptr<Recording>> Recording::open(const std::string& path, ReplayOptions options,
                                                   std::string_view time_ranges) {
  if (path_exists(path + "/data"))
    return over(SONDE_TRY(perfdata::Reader::open(path)), std::move(options), time_ranges);
  return open(SONDE_TRY(open_input(path)), std::move(options), time_ranges);
}

Result<std::unique_ptr<Recording>> Recording::open(Input input, ReplayOptions options, std::string_view time_ranges) {
  std::unique_ptr<UnpackedBundle> bundle;
  if (input.kind == InputKind::kBundle) {
    bundle = SONDE_TRY(UnpackedBundle::unpack(input.bytes));
    bundle->direct_search_here(options.search);
    input.bytes = bundle->recording();
  }
  perfdata::Reader reader = SONDE_TRY(perfdata::Reader::from_input(std::move(input)));
  auto recording = SONDE_TRY(over(std::move(reader), std::move(options), time_ranges));
  recording->unpacked_files_ = std::move(bundle);
  return recording;
}

Result<std::unique_ptr<Recording>> Recording::over(perfdata::Reader reader, ReplayOptions options,
                                                   std::string_view time_ranges) {
  SONDE_TRY(resolve_filters(reader.metadata(), time_ranges, options.filter));
  if (options.wall_clock) SONDE_TRY(check_wall_clock(reader.metadata()));
  options.search.recorded_before = reader.facts().modified_at;
  options.streamed = reader.facts().size == 0;
  std::unique_ptr<Recording> recording(new Recording(std::move(reader), std::move(options)));
  SONDE_TRY(check_switches(recording->replay()));
  return recording;
}

template <typename AnyConsumer>
Status Recording::play_into(AnyConsumer& consumer, bool show_progress) {
  const auto& events = metadata().events;
  if (std::any_of(events.begin(), events.end(), [](auto& event) { return !event.attr.exclude_kernel; }))
    replay_.machine().objects().prefetch_kernel_symbols();
  Feeder feeder(reader_, replay_, show_progress);
  replay_.deliver(consumer, {.more = [&](bool may_wait) { return feeder.push_more(may_wait); },
                             .on_batch = [&](uint64_t bytes) { feeder.note_bytes(bytes); },
                             .upcoming = [&] { return reader_.take_upcoming(); }});
  reader_.release_all_pages();
  return feeder.take_status();
}

Status Recording::play(Consumer& consumer, bool show_progress) { return play_into(consumer, show_progress); }
Status Recording::play(BatchConsumer& consumer, bool show_progress) { return play_into(consumer, show_progress); }

}  // namespace sonde::replay

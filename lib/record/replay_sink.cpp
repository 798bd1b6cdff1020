#include "sonde/record/replay_sink.h"

namespace sonde::record {
namespace {

replay::ReplayOptions streaming(replay::ReplayOptions options) {
  options.streamed = true;
  return options;
}

}  // namespace

ReplaySink::ReplaySink(perfdata::Metadata metadata, replay::ReplayOptions options, replay::Consumer& consumer)
    : metadata_(std::move(metadata)), replay_(metadata_, streaming(std::move(options))), consumer_(consumer) {}

Status ReplaySink::write(std::string_view records) { return adopt(perfdata::Chunk::copy_of(records)); }

Status ReplaySink::adopt(const perfdata::Chunk& chunk) {
  perfdata::for_each_record(chunk.records, [&](perfdata::Record record) {
    if (record.type() == PERF_RECORD_SAMPLE) ++samples_;
  });
  replay_.push(chunk);
  return {};
}

void ReplaySink::deliver() {
  replay_.deliver(consumer_);
  consumer_.on_pause();
  wants_more_ = consumer_.wants_more();
}

Status ReplaySink::end_round() {
  replay_.push({perfdata::finished_round_record(), nullptr});
  deliver();
  return {};
}

Status ReplaySink::finish() {
  replay_.end_input();
  deliver();
  return {};
}

}  // namespace sonde::record

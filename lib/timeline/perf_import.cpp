#include "sonde/timeline/perf_import.h"

#include <algorithm>
#include <memory>

#include "sonde/perfdata/records.h"
#include "sonde/replay/tracepoints.h"

namespace sonde::timeline {
namespace {

class RecordingImporter : public replay::Consumer {
 public:
  RecordingImporter(replay::Recording& recording, SampleSink* samples, Trace& trace, replay::Filter moments)
      : recording_(recording), samples_(samples), trace_(trace), moments_(std::move(moments)) {}

  void on_sample(const replay::Sample& sample) override {
    const perf_event_attr& attr = recording_.metadata().events[sample.event].attr;
    if (attr.type == PERF_TYPE_TRACEPOINT && add_tracepoint(sample, attr)) return;
    if (!moments_.admits_moment(sample.cpu, sample.time)) return;
    ++counts_.samples;
    if (samples_) samples_->add(sample);
  }

  void on_record(perfdata::Record record, const replay::Sample& when) override {
    if (record.type() != PERF_RECORD_LOST) return;
    if (decoder_ && when.cpu >= 0)
      trace_.events.push_back({.time = when.time,
                               .cpu = static_cast<uint32_t>(when.cpu),
                               .type = decoder_->loss_type(),
                               .lost = perfdata::lost_count(record)});
    if (samples_) samples_->add_loss(when, perfdata::lost_count(record));
  }

  PerfImportCounts finish() {
    if (without_cpu_)
      trace_.warnings.push_back({"the recording does not say which CPU each event was on, so all are shown on CPU 0",
                                 "record with --sample-cpu"});
    if (decoder_) {
      trace_.kernel_release = recording_.metadata().os_release;
      trace_.nine_decimals = true;
    }
    return counts_;
  }

 private:
  static constexpr size_t kBlockSize = size_t{1} << 20;

  // A pipe-mode file brings its formats only just before its samples.
  void load_formats() {
    auto data = tracefs::TracingData::parse(recording_.metadata().tracing_data);
    if (!data) trace_.warnings.push_back({"the recording's tracepoints cannot be decoded: " + data.error().message});
    const auto symbols = [&replay = recording_.replay()](uint64_t address) {
      return replay::kernel_symbol_at(replay.machine().kernel(), address);
    };
    decoder_ = &trace_.add_decoder(data ? data.take() : tracefs::TracingData(), symbols);
  }

  std::string_view keep(std::string_view bytes) {
    if (!block_ || block_->size() + bytes.size() > block_->capacity()) {
      block_ = std::make_shared<std::string>();
      block_->reserve(std::max(kBlockSize, bytes.size()));
      trace_.keep(block_);
    }
    block_->append(bytes);
    return std::string_view(*block_).substr(block_->size() - bytes.size());
  }

  bool add_tracepoint(const replay::Sample& sample, const perf_event_attr& attr) {
    if (!decoder_) load_formats();
    const EventType* type = attr.config <= UINT16_MAX ? decoder_->type(attr.config) : nullptr;
    if (!type || sample.raw.size() < tracefs::kCommonFieldsSize) return false;
    // The payload's own id is the one that its other fields use, whatever namespace the recorder was in.
    const tracefs::RawEvent raw{sample.time, keep(sample.raw), decoder_->data().abi.swapped};
    Task& task = trace_.task(raw.tid());
    if (sample.tid == raw.tid()) task.tgid = std::max(sample.pid, 0);
    std::string_view name;
    if (sample.thread && sample.thread->named) {
      name = recording_.replay().comm(sample.thread->comm);
      task.name = name;
    }
    trace_.events.push_back(
        {sample.time, static_cast<uint32_t>(std::max(sample.cpu, 0)), raw.tid(), type, raw.payload, name});
    without_cpu_ |= sample.cpu < 0;
    ++counts_.tracepoints;
    return true;
  }

  replay::Recording& recording_;
  SampleSink* samples_;
  Trace& trace_;
  const replay::Filter moments_;
  Decoder* decoder_ = nullptr;
  std::shared_ptr<std::string> block_;
  PerfImportCounts counts_;
  bool without_cpu_ = false;
};

}  // namespace

void collect_frames(replay::Replay& replay, const replay::Sample& sample, bool inlined,
                    std::vector<replay::FrameId>& frames) {
  frames.clear();
  const auto add = [&](replay::FrameId frame) {
    const auto calls = inlined ? replay.frames().with_inlined(frame) : std::span<const replay::FrameId>(&frame, 1);
    frames.insert(frames.end(), calls.begin(), calls.end());
  };
  const replay::Stack stack = replay.stack(sample);
  for (const replay::FrameId frame : stack.frames) add(frame);
  if (stack.frames.empty()) add(replay.leaf(sample));
  std::ranges::reverse(frames);
}

Result<PerfImportCounts> import_recording(replay::Recording& recording, SampleSink* samples, Trace& trace,
                                          std::vector<replay::TimeRange> times) {
  RecordingImporter importer(recording, samples, trace, {.times = std::move(times)});
  SONDE_TRY(recording.play(importer));
  return importer.finish();
}

}  // namespace sonde::timeline

#include "sonde/record/output_file.h"

#include <algorithm>

#include "sonde/base/progress.h"
#include "sonde/capture/topology.h"
#include "sonde/record/object_collector.h"
#include "sonde/symbols/object_store.h"

namespace sonde::record {
namespace {

constexpr const char* kKernelName = "[kernel.kallsyms]";
constexpr uint64_t kFlushPeriod = kNanosPerSecond / 10;

}  // namespace

void add_kernel_build_id(perfdata::Metadata& metadata) {
  if (std::string id = symbols::running_kernel_build_id(); !id.empty())
    metadata.build_ids.push_back({kKernelName, std::move(id), PERF_RECORD_MISC_KERNEL});
}

OutputFile::OutputFile(ReplacedFile file, const perf_event_attr& first_event)
    : file_(std::move(file)), layout_(first_event) {}

OutputFile::~OutputFile() = default;

Result<std::unique_ptr<OutputFile>> OutputFile::create(const FileOptions& options, perfdata::Metadata metadata) {
  ReplacedFile file =
      SONDE_TRY(ReplacedFile::open(options.path, ReplacedFile::Previous::kKeepAsOld, perfdata::kRecordingMode));
  std::unique_ptr<OutputFile> output(new OutputFile(std::move(file), metadata.events.front().attr));
  output->flush_period_ = options.unbuffered ? 0 : kFlushPeriod;
  output->has_room_for_topology_ = options.max_bytes == 0;
  if (!options.no_build_ids) {
    // As in perf, that folder turns the cache off.
    const bool fills_cache = !options.no_build_id_cache && symbols::default_cache_directory() != "/dev/null";
    output->objects_ = std::make_unique<ObjectCollector>(
        metadata.events, CollectorOptions{.fills_cache = fills_cache, .takes_all = options.all_build_ids});
    add_kernel_build_id(metadata);
  }
  if (options.compression_level) metadata.compression = {static_cast<uint32_t>(options.compression_level)};
  output->writer_.emplace(SONDE_TRY(perfdata::Writer::create(output->file_, std::move(metadata))));
  return output;
}

Status OutputFile::write(std::string_view records) {
  perfdata::for_each_record(records, [&](perfdata::Record record) {
    if (record.type() != PERF_RECORD_SAMPLE) return;
    const uint64_t time = layout_.time_of(record);
    first_time_ = std::min(first_time_, time);
    last_time_ = std::max(last_time_, time);
    ++samples_;
  });
  if (objects_) objects_->observe(records);
  return writer_->write(records);
}

Status OutputFile::end_round() {
  SONDE_TRY(writer_->end_round());
  if (const uint64_t now = monotonic_nanos(); now - flushed_at_ >= flush_period_) {
    flushed_at_ = now;
    SONDE_TRY(writer_->flush());
  }
  if (objects_) objects_->end_round();
  return {};
}

Status OutputFile::finish(const Console& console) {
  SONDE_TRY(writer_->flush());
  perfdata::Metadata& metadata = writer_->metadata();
  if (samples_) {
    metadata.first_sample_time = first_time_;
    metadata.last_sample_time = last_time_;
  }
  if (objects_) {
    ObjectCollector::Collected collected = objects_->finish();
    for (perfdata::BuildId& entry : collected.build_ids)
      if (entry.path != kKernelName) metadata.build_ids.push_back(std::move(entry));  // that one is there already
    if (!collected.cached)
      console.note(fmt::format("the sampled programs were not cached, so report before rebuilding them ({})",
                               collected.cached.error().message));
  }
  // Only now, as on a large machine it takes thousands of files to learn.
  if (has_room_for_topology_) perfdata::add_topology(capture::read_topology({}, {}, metadata.cpus_available), metadata);
  SONDE_TRY(writer_->finish());
  return file_.finish(console);
}

}  // namespace sonde::record

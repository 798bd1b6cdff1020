#include "sonde/record/output_file.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>

#include "sonde/base/progress.h"
#include "sonde/record/object_collector.h"
#include "sonde/symbols/object_store.h"

namespace sonde::record {
namespace {

constexpr const char* kKernelName = "[kernel.kallsyms]";
constexpr uint64_t kFlushPeriod = kNanosPerSecond / 10;

}  // namespace

OutputFile::OutputFile(std::string path, const perf_event_attr& first_event)
    : path_(std::move(path)), layout_(first_event) {}

OutputFile::~OutputFile() = default;

Result<std::unique_ptr<OutputFile>> OutputFile::create(const FileOptions& options, perfdata::Metadata metadata) {
  std::unique_ptr<OutputFile> output(new OutputFile(options.path, metadata.events.front().attr));
  if (!options.no_build_ids) {
    output->objects_ =
        std::make_unique<ObjectCollector>(metadata.events, CollectorOptions{.fills_cache = !options.no_build_id_cache});
    // Other objects' ids are in their map records. This one is not, and a killed recording needs it too.
    if (std::string id = symbols::running_kernel_build_id(); !id.empty())
      metadata.build_ids.push_back({kKernelName, std::move(id), PERF_RECORD_MISC_KERNEL});
  }
  if (options.compression_level) metadata.compression = {static_cast<uint32_t>(options.compression_level)};
  if (is_stream(options.path)) {
    output->writer_.emplace(SONDE_TRY(perfdata::Writer::create(options.path, std::move(metadata))));
    return output;
  }
  output->file_.emplace(
      SONDE_TRY(ReplacedFile::open(options.path, ReplacedFile::Previous::kKeepAsOld, perfdata::kRecordingMode)));
  UniqueFd fd = SONDE_TRY(output->file_->duplicate_fd());
  output->writer_.emplace(SONDE_TRY(perfdata::Writer::over(std::move(fd), options.path, std::move(metadata))));
  return output;
}

Status OutputFile::install(const std::string& path) {
  if (!file_) return {};
  SONDE_TRY(file_->commit_as(path));
  path_ = path;
  return {};
}

Status OutputFile::rename(const std::string& path) {
  if (std::rename(path_.c_str(), path.c_str()) != 0) return system_error(errno, "cannot create {}", path);
  path_ = path;
  return {};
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
  if (const uint64_t now = monotonic_nanos(); now - flushed_at_ >= kFlushPeriod) {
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
  return writer_->finish();
}

}  // namespace sonde::record

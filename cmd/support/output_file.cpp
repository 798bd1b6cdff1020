#include "support/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "sonde/base/progress.h"
#include "sonde/replay/object_collector.h"
#include "sonde/symbols/object_store.h"

namespace sonde::cmd {

bool is_stream(const std::string& path) {
  struct stat info {};
  return path == "-" || path.starts_with("/dev/fd/") || path.starts_with("/dev/std") || path.starts_with("/proc/") ||
         (::stat(path.c_str(), &info) == 0 && !S_ISREG(info.st_mode));
}

OutputFile::OutputFile(const FileOptions& options) : options_(options), path_(options.path) {}

OutputFile::~OutputFile() {
  if (is_temporary_) ::unlink(path_.c_str());
}

Result<std::unique_ptr<OutputFile>> OutputFile::create(const FileOptions& options, perfdata::Metadata metadata) {
  std::unique_ptr<OutputFile> file(new OutputFile(options));
  file->layout_ = capture::RecordLayout(metadata.events.front().attr.sample_type);
  if (!options.no_build_ids) file->objects_ = std::make_unique<replay::ObjectCollector>(metadata.events);
  // Other objects' ids are in their map records. This one is not, and a killed recording needs it too.
  if (std::string id = file->objects_ ? symbols::running_kernel_build_id() : ""; !id.empty())
    metadata.build_ids.push_back({"[kernel.kallsyms]", std::move(id), PERF_RECORD_MISC_KERNEL});
  if (options.compression_level) metadata.compression = {static_cast<uint32_t>(options.compression_level)};
  if (is_stream(options.path)) {
    file->writer_.emplace(SONDE_TRY(perfdata::Writer::create(options.path, std::move(metadata))));
    return file;
  }
  file->path_ = fmt::format("{}/.sonde-XXXXXX", directory_name(options.path));
  UniqueFd fd(::mkostemp(file->path_.data(), O_CLOEXEC));
  if (!fd) return system_error(errno, "cannot create {}", options.path).with_hint("choose another place with -o");
  file->is_temporary_ = true;
  file->writer_.emplace(SONDE_TRY(perfdata::Writer::over(std::move(fd), options.path, std::move(metadata))));
  return file;
}

Status OutputFile::install(const std::string& path) {
  if (is_stream(options_.path)) return {};
  const std::string old = path + ".old";
  struct stat info {};
  if (::stat(path.c_str(), &info) == 0 && info.st_size > 0 && ::rename(path.c_str(), old.c_str()) != 0)
    return system_error(errno, "cannot rename {} to {}", path, old).with_hint("choose another name with -o");
  if (::rename(path_.c_str(), path.c_str()) != 0) return system_error(errno, "cannot create {}", path);
  path_ = path;
  is_temporary_ = false;
  return {};
}

Status OutputFile::write(std::string_view records) {
  perfdata::for_each_record(records, [&](perfdata::Record record) {
    if (record.type() != PERF_RECORD_SAMPLE) return;
    const auto time = load<uint64_t>(record.data + layout_.time_offset());
    first_time_ = std::min(first_time_, time);
    last_time_ = std::max(last_time_, time);
    ++samples_;
  });
  if (objects_) objects_->observe(records);
  return writer_->write(records);
}

Status OutputFile::end_round() {
  SONDE_TRY(writer_->end_round());
  const uint64_t now = monotonic_nanos();
  if (now - flushed_at_ < kNanosPerSecond / 10) return {};
  flushed_at_ = now;
  return writer_->flush();
}

Status OutputFile::finish(const Console& console) {
  SONDE_TRY(writer_->flush());
  perfdata::Metadata& metadata = writer_->metadata();
  if (samples_) {
    metadata.first_sample_time = first_time_;
    metadata.last_sample_time = last_time_;
  }
  if (objects_) {
    replay::ObjectCollector::Collected collected = objects_->finish(!options_.no_build_id_cache);
    // The kernel's is there from the start.
    for (perfdata::BuildId& entry : collected.build_ids)
      if (metadata.build_ids.empty() || entry.path != metadata.build_ids.front().path)
        metadata.build_ids.push_back(std::move(entry));
    if (!collected.cached)
      console.note(fmt::format("the sampled programs were not cached, so report before rebuilding them ({})",
                               collected.cached.error().message));
  }
  return writer_->finish();
}

}  // namespace sonde::cmd

#include "sonde/perfdata/writer.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "record_fields.h"
#include "sonde/perfdata/records.h"

namespace sonde::perfdata {
namespace {

constexpr size_t kLargestRecord = UINT16_MAX / kWord * kWord;
constexpr size_t kLargestBody = kLargestRecord - sizeof(perf_event_header);
constexpr size_t kLongestEventName = 4096;
constexpr unsigned kFeaturesPerWord = 64;
constexpr size_t kWriteBufferSize = size_t{64} << 10;
// perf expands each compressed record into a buffer of the size that the file states.
constexpr size_t kCompressionPiece = size_t{256} << 10;
constexpr uint32_t kStatedRingSize = 2 * kCompressionPiece + 4096;

void append_padded_record(std::string& out, uint32_t type, std::string_view body) {
  const size_t padded = align_up(body.size(), kWord);
  append_bytes(out, perf_event_header{type, 0, static_cast<uint16_t>(sizeof(perf_event_header) + padded)});
  out.append(body).append(padded - body.size(), '\0');
}

std::string_view bytes_of_ids(const Event& event) {
  return {reinterpret_cast<const char*>(event.ids.data()), event.ids.size() * sizeof(uint64_t)};
}

Result<std::string> attr_records(const Metadata& metadata) {
  std::string out;
  for (const Event& event : metadata.events) {
    std::string body(bytes_of(event.attr));
    body += bytes_of_ids(event);
    if (body.size() > kLargestBody && metadata.events.size() > 1)
      return fail("'{}' has too many ids for pipe mode", event.name).with_hint("write to a file instead");
    append_padded_record(out, kRecordAttr, std::string_view(body).substr(0, kLargestBody));
  }
  return out;
}

std::string metadata_records(const Metadata& metadata) {
  std::string out;
  for (const auto& [feature, content] : encode_features(metadata)) {
    if (feature == kFeatureTracingData || feature == kFeatureBuildId || content.size() + kWord > kLargestBody) continue;
    append_padded_record(out, kRecordFeature, std::string(bytes_of(uint64_t{feature})) + content);
  }
  for (const Event& event : metadata.events) {
    constexpr uint64_t kUpdateName = 2;
    if (event.ids.empty() || event.name.empty()) continue;
    const uint64_t update[] = {kUpdateName, event.ids.front()};
    append_padded_record(out, kRecordEventUpdate,
                         std::string(bytes_of(update)) + event.name.substr(0, kLongestEventName) + '\0');
  }
  if (const std::string& formats = metadata.tracing_data; !formats.empty()) {
    const auto padded = static_cast<uint32_t>(align_up(formats.size(), kWord));
    append_padded_record(out, kRecordTracingData, bytes_of(padded));
    out.append(formats).append(padded - formats.size(), '\0');
  }
  for (const BuildId& entry : metadata.build_ids) out += encode_build_id(entry);
  return out;
}

size_t size_of_whole_records(std::string_view records) {
  size_t whole = 0;
  while (records.size() - whole >= sizeof(perf_event_header)) {
    const size_t size = Record{records.data() + whole}.size();
    if (size < sizeof(perf_event_header) || size > records.size() - whole) break;
    whole += size;
  }
  return whole;
}

}  // namespace

Result<Writer> Writer::create(const ReplacedFile& file, Metadata metadata) {
  const bool is_standard_output = file.path() == "-";
  if (is_standard_output && ::isatty(STDOUT_FILENO))
    return fail("will not write a recording to a terminal")
        .with_hint("pipe it to 'sonde report -i -', or give -o FILE");
  UniqueFd fd = SONDE_TRY(file.duplicate_fd());
  return over(std::move(fd), file.name(), std::move(metadata), is_standard_output);
}

Result<Writer> Writer::over(UniqueFd fd, std::string name, Metadata metadata, bool pipe_mode) {
  Writer writer;
  writer.pipe_mode_ = pipe_mode || ::lseek(fd.get(), 0, SEEK_CUR) < 0;
  writer.fd_ = std::move(fd);
  writer.name_ = std::move(name);
  writer.metadata_ = std::move(metadata);
  for (Event& event : writer.metadata_.events) event.attr.size = sizeof event.attr;
  if (auto& compression = writer.metadata_.compression) {
    compression->ring_size = kStatedRingSize;
    writer.compressor_ =
        SONDE_TRY(Compressor::create(Codec::kZstd, static_cast<int>(compression->level), kLargestBody));
  }
  SONDE_TRY(writer.begin());
  return writer;
}

std::string Writer::file_tables() {
  std::string ids;
  std::string attrs;
  for (const Event& event : metadata_.events) {
    append_bytes(attrs, event.attr);
    append_bytes(attrs, Section{sizeof(FileHeader) + ids.size(), bytes_of_ids(event).size()});
    ids += bytes_of_ids(event);
  }
  header_.attr_size = sizeof(perf_event_attr) + sizeof(Section);
  header_.attrs = {sizeof(FileHeader) + ids.size(), attrs.size()};
  header_.data.offset = header_.attrs.offset + attrs.size();
  return ids + attrs;
}

Status Writer::begin() {
  const std::string records = metadata_records(metadata_);
  build_ids_written_ = metadata_.build_ids.size();
  if (pipe_mode_) {
    SONDE_TRY(emit(std::string(bytes_of(PipeHeader())) + SONDE_TRY(attr_records(metadata_)) + records));
  } else {
    const std::string tables = file_tables();
    header_.data.size = records.size();
    SONDE_TRY(emit(std::string(bytes_of(header_)) + tables + records));
  }
  records_offset_ = written_;
  return {};
}

Status Writer::write(std::string_view records) {
  record_bytes_ += records.size();
  if (!compressor_ && records.size() >= kWriteBufferSize / 4) {
    SONDE_TRY(spill());
    return emit(records, Keep::kWholeRecords);
  }
  buffer_.append(records);
  return buffer_.size() >= (compressor_ ? kCompressionPiece : kWriteBufferSize) ? spill() : Status();
}

Status Writer::end_round() {
  if (record_bytes_ == bytes_at_round_) return {};
  bytes_at_round_ = record_bytes_ + sizeof(perf_event_header);
  return write(finished_round_record());
}

Status Writer::spill() {
  if (buffer_.empty()) return {};
  Status emitted = compressor_ ? emit_compressed(buffer_) : emit(buffer_, Keep::kWholeRecords);
  buffer_.clear();
  return emitted;
}

Status Writer::emit_compressed(std::string_view bytes) {
  compressed_.clear();
  const auto add_record = [this](std::string_view body) {
    const auto size = static_cast<uint16_t>(sizeof(perf_event_header) + body.size());
    append_bytes(compressed_, perf_event_header{kRecordCompressed, 0, size});
    compressed_.append(body);
    return Status();
  };
  while (!bytes.empty()) {
    const std::string_view piece = bytes.substr(0, kCompressionPiece);
    SONDE_TRY(compressor_->write(piece, Compressor::Then::kFlush, add_record));
    bytes.remove_prefix(piece.size());
  }
  return emit(compressed_);
}

Status Writer::emit(std::string_view bytes, Keep keep) {
  const Status emitted = write_all(fd_.get(), bytes);
  if (emitted) {
    written_ += bytes.size();
    return {};
  }
  const int code = emitted.error().code;
  // One write can hold seconds of a recording.
  if (const off_t reached = ::lseek(fd_.get(), 0, SEEK_CUR); keep == Keep::kWholeRecords && reached >= 0)
    written_ += size_of_whole_records(bytes.substr(0, reached - written_));
  // Neither of these needs room on the disk. Should they fail, readers find the last whole record by themselves.
  const bool is_whole = !pipe_mode_ && records_offset_ && ::ftruncate(fd_.get(), written_) == 0 && write_header().ok();
  Error error = system_error(code, "cannot write {}", name_);
  if (code == ENOSPC || code == EDQUOT || code == EFBIG)
    error.hint = fmt::format("{}make room, or record less with -z, a lower -F or --max-size",
                             is_whole ? "what came before is there to be read; " : "");
  return error;
}

Status Writer::write_header() {
  header_.data.size = written_ - header_.data.offset;
  if (::pwrite(fd_.get(), &header_, sizeof header_, 0) == sizeof header_) return {};
  return system_error(errno, "cannot write {}", name_);
}

Status Writer::flush() {
  SONDE_TRY(spill());
  return pipe_mode_ || header_.data.offset + header_.data.size == written_ ? Status() : write_header();
}

Status Writer::finish() {
  // perf takes a file with no data for a damaged one.
  if (record_bytes_ == 0) SONDE_TRY(write(finished_round_record()));
  SONDE_TRY(flush());
  if (pipe_mode_) {
    for (size_t index = build_ids_written_; index < metadata_.build_ids.size(); ++index)
      SONDE_TRY(emit(encode_build_id(metadata_.build_ids[index])));
    return {};
  }
  if (metadata_.compression) metadata_.compression->ratio = record_bytes_ / (written_ - records_offset_);

  FileHeader header = header_;
  header.data = {records_offset_, written_ - records_offset_};
  const std::map<unsigned, std::string> features = encode_features(metadata_);
  std::string table;
  std::string bodies;
  for (const auto& [feature, body] : features) {
    header.feature_bits[feature / kFeaturesPerWord] |= uint64_t{1} << (feature % kFeaturesPerWord);
    append_bytes(table, Section{written_ + features.size() * sizeof(Section) + bodies.size(), body.size()});
    bodies += body;
  }
  SONDE_TRY(emit(table + bodies));
  // Some file systems report a failed write only when the file is closed.
  if (::pwrite(fd_.get(), &header, sizeof header, 0) != sizeof header || ::close(fd_.release()) != 0)
    return system_error(errno, "cannot write {}", name_);
  return {};
}

}  // namespace sonde::perfdata

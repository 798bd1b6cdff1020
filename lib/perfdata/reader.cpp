#include "sonde/perfdata/reader.h"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <deque>

#include "byte_order.h"
#include "file_header.h"
#include "page_releaser.h"
#include "simpleperf.h"
#include "sonde/base/compression.h"
#include "sonde/base/pages.h"
#include "sonde/base/prefetch.h"
#include "sonde/base/text.h"
#include "window.h"

namespace sonde::perfdata {
namespace {

constexpr size_t kChunkSize = size_t{128} << 10;  // stays in the cache between the passes over it
constexpr size_t kPrefetchDistance = 4096;
// Anything nearer would be read before another thread had fetched it.
constexpr uint64_t kNearestUpcoming = uint64_t{1} << 20;
constexpr uint64_t kFarthestUpcoming = uint64_t{2} << 20;
constexpr size_t kRecordHeaderSize = sizeof(perf_event_header);
constexpr uint32_t kHighestRecordType = 65535;
constexpr uint64_t kEventUpdateName = 2;

bool passes_through(uint32_t type) { return type < kRecordAttr || type == kRecordFinishedRound; }

bool is_plain_text(std::string_view bytes) {
  return std::all_of(bytes.begin(), bytes.end(),
                     [](char c) { return (c >= ' ' && c <= '~') || c == '\n' || c == '\t'; });
}

}  // namespace

class Reader::State {
 public:
  explicit State(Input input) : input_(std::move(input)) {}

  Status start() {
    contents.name = input_.name;
    contents.facts.size = input_.bytes.size();
    contents.facts.modified_at = input_.modified_at;
    SONDE_TRY(read_file_header(input_.stream ? input_.stream_head : input_.bytes, contents));
    const Section& data = contents.facts.data;
    file_ = Window(input_.stream ? "" : input_.bytes.substr(data.offset, data.size), data.offset);
    if (contents.facts.swapped) events_.update(contents.metadata.events);
    // Pipes and unfinished files open with their metadata as records.
    first_chunk_ = SONDE_TRY(next());
    if (!contents.metadata.events.empty()) return {};
    return fail("{} ends at byte {}, before it describes any event", contents.name, position())
        .with_hint("record again");
  }

  Result<Chunk> next() {
    if (!first_chunk_.records.empty()) {
      Chunk first = std::move(first_chunk_);
      first_chunk_ = {};
      return first;
    }
    while (!ended_) {
      Chunk chunk;
      if (SONDE_TRY(take(expanded_, chunk)) || SONDE_TRY(decompress()) || SONDE_TRY(take(file_, chunk))) {
        if (!chunk.records.empty()) return chunk;
      } else if (!SONDE_TRY(read_more())) {
        end_of_file();
      }
    }
    for (uint32_t type = 0; type < common_counts_.size(); ++type)
      if (common_counts_[type]) contents.facts.record_counts[type] += common_counts_[type];
    common_counts_ = {};
    return Chunk{};
  }

  void release_pages(const char* oldest_unused) {
    for (const Mapping& mapping : thread_files) drop_pages(mapping);
    releaser_.release(input_.mapping, oldest_unused, file_.bytes().data());
  }
  void release_all_pages() const { drop_pages(input_.mapping); }

  std::string_view take_upcoming() {
    const std::string_view rest = input_.stream ? "" : file_.bytes();
    const uint64_t begin =
        std::min<uint64_t>(std::max(upcoming_end_, position() + kNearestUpcoming) - position(), rest.size());
    upcoming_end_ = position() + kFarthestUpcoming;
    return rest.substr(0, kFarthestUpcoming).substr(std::min(begin, kFarthestUpcoming));
  }

  uint64_t position() const { return file_.offset(); }

  uint64_t offset_of(Record record) const {
    const uint64_t offset = reinterpret_cast<uintptr_t>(record.data) - reinterpret_cast<uintptr_t>(input_.bytes.data());
    return offset < input_.bytes.size() ? offset : 0;
  }

  std::vector<Notice> notices() const {
    std::vector<Notice> all = contents.notices;
    if (aux_bytes_)
      all.push_back(
          {fmt::format("skipped {} of AUX data (a processor trace, such as Intel PT)", format_size(aux_bytes_)),
           "perf can decode it", false});
    uint64_t records = 0, features = 0;
    for (const auto& [type, count] : contents.facts.record_counts)
      records += record_type_name(type).empty() ? count : 0;
    for (const auto& [feature, body] : contents.metadata.other_features)
      features +=
          feature > kFeatureLastOfPerf && (feature < kFeatureSimpleperfFiles || feature > kFeatureSimpleperfFiles2);
    if (records || features)
      all.push_back({fmt::format("skipped {} records and {} features of unknown types", records, features), "", false});
    if (malformed_) all.push_back({fmt::format("skipped {} malformed records of metadata", malformed_)});
    return all;
  }

  FileContents contents;
  uint64_t revision = 0;
  std::deque<Mapping> thread_files;  // of `perf record --threads`: bare records

 private:
  // Takes a run of the kernel's records into `chunk`, or one other record. False where the window needs more bytes.
  Result<bool> take(Window& window, Chunk& chunk) {
    const size_t skipped = std::min<uint64_t>(window.to_skip, window.bytes().size());
    window.consume(skipped);
    window.to_skip -= skipped;
    const std::string_view bytes = window.bytes();
    const bool swapped = contents.facts.swapped;
    size_t length = 0;
    auto native = swapped ? std::make_shared<std::string>() : nullptr;
    while (length < kChunkSize && bytes.size() - length >= kRecordHeaderSize) {
      const Record record{bytes.data() + length};
      const uint32_t type = swapped ? byte_swap(record.type()) : record.type();
      const size_t size = swapped ? byte_swap(record.size()) : record.size();
      if (!passes_through(type) || size < kRecordHeaderSize || size > bytes.size() - length) break;
      if (swapped) append_swapped(bytes.substr(length, size), events_, *native);
      prefetch_ahead(record.data, size, kPrefetchDistance);
      ++common_counts_[type];
      length += size;
    }
    if (length == 0) return take_other(window);
    chunk = swapped ? Chunk{*native, native} : Chunk{bytes.substr(0, length), window.owner()};
    window.consume(length);
    return true;
  }

  Result<bool> take_other(Window& window) {
    ByteReader reader(window.bytes(), contents.facts.swapped);
    const uint32_t type = reader.u32();
    const uint16_t misc = reader.u16();
    const uint64_t size = reader.u16() | (type > kSimpleperfRecords ? uint64_t{misc} << 16 : 0);
    if (!reader.ok()) return false;
    if (size < kRecordHeaderSize || type > kHighestRecordType) {
      stop_at_garbage(window);
      return true;
    }
    if (size > kLargestFeature) return contents.past_limit("bytes in the record", kLargestFeature, position());
    ByteReader body(reader.bytes(size - kRecordHeaderSize), reader.swapped());
    if (!reader.ok()) return false;

    uint64_t length = size;
    if (type == kRecordTracingData) {
      // The payload follows the record, except in simpleperf's files.
      const uint32_t payload = body.u32();
      if (payload > kLargestFeature) return contents.past_limit("bytes of tracing data", kLargestFeature, position());
      const bool inside = payload <= body.remaining();
      const std::string_view data = (inside ? body : reader).bytes(payload);
      if (!reader.ok()) return false;
      if (!contents.has_features || contents.metadata.tracing_data.empty()) contents.metadata.tracing_data = data;
      ++revision;
      length += inside ? 0 : payload;
    } else if (type == kRecordAuxtrace) {
      constexpr size_t kFieldsAfterSize = 32;
      const uint64_t payload = body.u64();
      aux_bytes_ += payload;
      if (body.remaining() < kFieldsAfterSize || body.remaining() - kFieldsAfterSize < payload)
        window.to_skip = payload;
    } else if (type == kRecordCompressed || type == kRecordCompressed2) {
      if (&window == &expanded_) {
        stop_at_garbage(window);
        return true;
      }
      compressed_ = type == kRecordCompressed ? body.rest() : body.bytes(body.u64());
      compressed_bytes_ += size;
    } else {
      SONDE_TRY(take_metadata(type, window.bytes().substr(0, size), body));
    }
    malformed_ += !body.ok();
    ++contents.facts.record_counts[type];
    window.consume(length);
    return true;
  }

  Status take_metadata(uint32_t type, std::string_view record, ByteReader& body) {
    Metadata& metadata = contents.metadata;
    if (type >= kRecordThreadMap && type <= kRecordEventUpdate && !body.swapped())
      contents.facts.count_records += record;
    if (type == kRecordAttr) {
      ByteReader head = body;
      head.skip(offsetof(perf_event_attr, size));
      const uint32_t size = head.u32();
      const std::string_view attr = body.bytes(std::max<uint32_t>(size, PERF_ATTR_SIZE_VER0));
      if (body.ok()) SONDE_TRY(contents.add_event(decode_attr(attr, body.swapped()), body, position()));
    } else if (type == kRecordEventType) {
      contents.name_tracepoint(body);
    } else if (type == kRecordBuildId) {
      contents.add_feature(kFeatureBuildId, record, position());
    } else if (type == kRecordFeature) {
      const uint64_t feature = body.u64();
      if (!contents.has_features && feature < kFeatureBits) contents.add_feature(feature, body.rest(), position());
    } else if (type == kRecordEventUpdate) {
      const uint64_t what = body.u64();
      const uint64_t id = body.u64();
      events_.update(metadata.events);
      const uint32_t event = events_.event_with_id(id);
      if (what == kEventUpdateName && event != EventTable::kNoEvent)
        metadata.events[event].name = until_nul(body.rest());
    } else if (type > kSimpleperfRecords) {
      malformed_ += !simpleperf_.decode(type, body, metadata);
    }
    ++revision;
    if (contents.facts.swapped) events_.update(metadata.events);
    return {};
  }

  // All compressed records form one zstd stream, so a record can begin in one and end in the next.
  Result<bool> decompress() {
    if (compressed_.empty() && !output_pending_) return false;
    if (!zstd_) zstd_ = SONDE_TRY(Decompressor::create(Codec::kZstd));
    const Result<size_t> written = zstd_->read(compressed_, expanded_.room());
    if (!written) {
      stop(fmt::format("the compressed data before offset {} is damaged ({})", position(), written.error().message));
      return true;
    }
    output_pending_ = *written > 0;
    expanded_.grow(*written);
    expanded_bytes_ += *written;
    SONDE_TRY(check_expansion(compressed_bytes_, expanded_bytes_, position()));
    return true;
  }

  Result<bool> read_more() {
    if (!input_.stream) return false;
    const std::span<char> room = file_.room();
    const ssize_t count = TEMP_FAILURE_RETRY(::read(input_.stream.get(), room.data(), room.size()));
    if (count < 0) return system_error(errno, "cannot read {}", contents.name);
    file_.grow(count);
    return count > 0;
  }

  void stop_at_garbage(const Window& window) {
    if (&window == &file_ && contents.facts.pipe_mode && is_plain_text(window.bytes())) {
      contents.notices.push_back({"skipped text after the last record: the recorder's own messages", "", false});
      ended_ = true;
    } else {
      stop(fmt::format("what stands at offset {} is not a record", position()));
    }
  }

  void stop(const std::string& reason) {
    ended_ = true;
    warn(fmt::format("is damaged: {}. Every record before it was read, and the {} after it are missing", reason,
                     input_.stream ? "records" : format_size(file_.bytes().size())));
  }

  void warn(std::string_view problem) {
    contents.notices.push_back({fmt::format("{} {}", contents.name, problem),
                                "'sonde repair -i IN -o OUT' writes what is there as a file that perf reads too"});
  }

  void end_of_file() {
    const uint64_t partial = file_.bytes().size() + expanded_.bytes().size();
    // sonde always ends an ordinary file with features, and repeats them among the first records in case it is killed.
    const bool killed = !contents.facts.pipe_mode && !contents.has_features && contents.metadata.written_by_sonde();
    if (contents.missing_bytes)
      warn(
          fmt::format("is cut short at byte {}: {} of records are missing, and so are its feature sections (build "
                      "ids, event names, host details). Every whole record was read",
                      contents.facts.size, format_size(contents.missing_bytes + file_.bytes().size())));
    else if (contents.unfinished || killed)
      warn(
          "is unfinished: its recorder was killed, or is still running. Every whole record was read; its last moments "
          "and its final feature sections are missing");
    else if (partial || file_.to_skip || input_.compression_cut_short)
      warn(
          fmt::format("is cut short: it ends inside a record or block at offset {}, and what followed is missing. "
                      "Every whole record was read",
                      position()));
    ended_ = thread_files_read_ == thread_files.size();
    if (ended_) return;
    contents.missing_bytes = 0;
    contents.unfinished = false;
    file_ = Window(thread_files[thread_files_read_].bytes(), position());
    ++thread_files_read_;
    expanded_ = {};
    zstd_.reset();
  }

  Input input_;
  Window file_, expanded_;
  Chunk first_chunk_;
  EventTable events_;
  SimpleperfRecords simpleperf_;
  PageReleaser releaser_;
  uint64_t upcoming_end_ = 0;
  std::optional<Decompressor> zstd_;
  std::string_view compressed_;
  std::array<uint64_t, kRecordFinishedRound + 1> common_counts_{};
  uint64_t compressed_bytes_ = 0, expanded_bytes_ = 0, aux_bytes_ = 0, malformed_ = 0;
  size_t thread_files_read_ = 0;
  bool output_pending_ = false, ended_ = false;
};

Reader::Reader(std::unique_ptr<State> state) : state_(std::move(state)) {}
Reader::Reader(Reader&&) noexcept = default;
Reader::~Reader() = default;

Result<Reader> Reader::open(const std::string& path) {
  if (!path_exists(path + "/data")) return from_input(SONDE_TRY(open_input(path)));
  auto state = std::make_unique<State>(SONDE_TRY(open_input(path + "/data")));
  for (int index = 0; path_exists(fmt::format("{}/data.{}", path, index)); ++index)
    state->thread_files.push_back(SONDE_TRY(Mapping::of_file(fmt::format("{}/data.{}", path, index))));
  SONDE_TRY(state->start());
  for (const Mapping& file : state->thread_files) state->contents.facts.size += file.size();
  return Reader(std::move(state));
}

Result<Reader> Reader::from_input(Input input) {
  auto state = std::make_unique<State>(std::move(input));
  SONDE_TRY(state->start());
  return Reader(std::move(state));
}

Result<Reader> Reader::from_memory(std::string_view bytes, const std::string& name) {
  return from_input({.name = name, .bytes = bytes});
}

const Metadata& Reader::metadata() const { return state_->contents.metadata; }
uint64_t Reader::revision() const { return state_->revision; }
Result<Chunk> Reader::next() { return state_->next(); }
void Reader::release_pages(const char* oldest_unused) { state_->release_pages(oldest_unused); }
void Reader::release_all_pages() { state_->release_all_pages(); }
std::string_view Reader::take_upcoming() { return state_->take_upcoming(); }
uint64_t Reader::position() const { return state_->position(); }
uint64_t Reader::offset_of(Record record) const { return state_->offset_of(record); }
const FileFacts& Reader::facts() const { return state_->contents.facts; }
std::vector<Notice> Reader::notices() const { return state_->notices(); }

}  // namespace sonde::perfdata

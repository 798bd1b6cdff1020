#include "file_header.h"

#include <algorithm>
#include <bit>

#include "sonde/base/input.h"
#include "sonde/base/text.h"

namespace sonde::perfdata {
namespace {

constexpr uint64_t kHeaderSizeWithoutFeatures = offsetof(FileHeader, feature_bits);
constexpr uint64_t kEventTypeSize = 72;
constexpr uint64_t kMostEventTypes = 1024;
constexpr size_t kIdSize = sizeof(uint64_t);
constexpr size_t kMostFeatureNotices = 16;

Section read_section(ByteReader& reader) { return {reader.u64(), reader.u64()}; }

bool lies_within(std::string_view file, const Section& section) {
  return section.offset <= file.size() && section.size <= file.size() - section.offset;
}

Error cut_before_records(const FileContents& contents, std::string_view part, uint64_t size) {
  return fail("{} ends at byte {}, before the end of its {}: no sample is left", contents.name, size, part)
      .with_hint("it is cut short or damaged: copy it again, or record again");
}

Status read_events(std::string_view file, const FileHeader& header, FileContents& contents) {
  const bool swapped = contents.facts.swapped;
  if (header.attr_size < PERF_ATTR_SIZE_VER0 + sizeof(Section) || header.attrs.size < header.attr_size)
    return fail("{} is damaged: the header at offset 16 describes no events", contents.name).with_hint("record again");
  if (header.attrs.size / header.attr_size > kMostEvents)
    return contents.past_limit("events", kMostEvents, offsetof(FileHeader, attrs));
  if (!lies_within(file, header.attrs)) return cut_before_records(contents, "list of events", file.size());

  for (uint64_t index = 0; index < header.attrs.size / header.attr_size; ++index) {
    const uint64_t offset = header.attrs.offset + index * header.attr_size;
    ByteReader entry(file.substr(offset, header.attr_size), swapped);
    const perf_event_attr attr = decode_attr(entry.bytes(header.attr_size - sizeof(Section)), swapped);
    const Section ids = read_section(entry);
    if (ids.size / kIdSize > kMostEventIds) return contents.past_limit("event ids", kMostEventIds, offset);
    if (ids.size && !lies_within(file, ids)) return cut_before_records(contents, "event ids", file.size());
    SONDE_TRY(contents.add_event(attr, ByteReader(ids.size ? file.substr(ids.offset, ids.size) : "", swapped), offset));
  }
  if (lies_within(file, header.event_types)) {
    ByteReader types(file.substr(header.event_types.offset, header.event_types.size), swapped);
    for (uint64_t count = 0; count < kMostEventTypes && types.remaining() >= kEventTypeSize; ++count)
      contents.name_tracepoint(ByteReader(types.bytes(kEventTypeSize), swapped));
  }
  return {};
}

std::vector<unsigned> listed_features(FileHeader header, bool swapped) {
  // The bitmap is an array of the recorder's `long`. Every recorder sets the host name's bit, which gives its width.
  constexpr uint64_t kHostname = 1 << kFeatureHostname;
  if (swapped && !(header.feature_bits[0] & kHostname) && (header.feature_bits[0] >> 32 & kHostname))
    for (uint64_t& word : header.feature_bits) word = std::rotl(word, 32);
  std::vector<unsigned> features;
  for (unsigned bit = 0; bit < kFeatureBits; ++bit)
    if (header.feature_bits[bit / 64] >> bit % 64 & 1) features.push_back(bit);
  return features;
}

void read_features(std::string_view file, const FileHeader& header, FileContents& contents) {
  const std::vector<unsigned> features = listed_features(header, contents.facts.swapped);
  const uint64_t table_offset = header.data.offset + header.data.size;
  ByteReader table(file.substr(table_offset), contents.facts.swapped);
  std::vector<std::pair<unsigned, Section>> present;
  for (const unsigned feature : features) {
    const Section section = read_section(table);
    if (table.ok() && section.offset >= table_offset && lies_within(file, section))
      present.emplace_back(feature, section);
  }
  // A killed perf leaves its feature bits set, and records where their table would be.
  if (header.data.size == 0 && present.size() < features.size()) return;
  contents.has_features = !features.empty();
  uint64_t total = 0;
  for (const auto& [feature, section] : present) {
    total += section.size;
    if (total <= file.size())  // sections never overlap
      contents.add_feature(feature, file.substr(section.offset, section.size), section.offset);
  }
  if (present.size() < features.size())
    contents.notices.push_back(
        {fmt::format("{} is cut short after its records: {} of its {} feature sections (build ids, event names, host "
                     "details) are missing",
                     contents.name, features.size() - present.size(), features.size()),
         "every sample is there; 'sonde repair' writes a copy that perf reads too"});
}

}  // namespace

Error FileContents::past_limit(std::string_view what, uint64_t limit, uint64_t offset) const {
  return fail("{}: the number of {} at offset {} is past the limit of {}", name, what, offset, format_count(limit))
      .with_hint("no recorder writes that many: the file is damaged, so copy it again");
}

Status FileContents::add_event(const perf_event_attr& attr, ByteReader ids, uint64_t offset) {
  if (metadata.events.size() >= kMostEvents) return past_limit("events", kMostEvents, offset);
  id_count += ids.remaining() / kIdSize;
  if (id_count > kMostEventIds) return past_limit("event ids", kMostEventIds, offset);
  Event& event = metadata.events.emplace_back(Event{attr, generic_event_name(attr)});
  while (ids.remaining() >= kIdSize) event.ids.push_back(ids.u64());
  return {};
}

void FileContents::add_feature(unsigned feature, std::string_view body, uint64_t offset) {
  const char* problem = nullptr;
  if (body.size() > kLargestFeature)
    problem = "is past the limit of 1 GB";
  else if (!decode_feature(feature, ByteReader(body, facts.swapped), metadata))
    problem = "is malformed";
  else if (std::max(metadata.cpus_available, metadata.cpus_online) > kMostCpus)
    problem = "gives a number of CPUs past the limit of 65,536";
  if (!problem) return;
  if (feature == kFeatureCpuCount) {
    metadata.cpus_available = 0;
    metadata.cpus_online = 0;
  }
  if (notices.size() < kMostFeatureNotices)
    notices.push_back({fmt::format("{}: feature {} at offset {} {}, and was skipped", name, feature, offset, problem)});
}

void FileContents::name_tracepoint(ByteReader entry) {
  const uint64_t config = entry.u64();
  for (Event& event : metadata.events)
    if (event.attr.type == PERF_TYPE_TRACEPOINT && event.attr.config == config) event.name = until_nul(entry.rest());
}

Status read_file_header(std::string_view file, FileContents& contents) {
  if (input_kind(file) != InputKind::kRecording) return not_a_recording(contents.name, file);
  if (file.size() < sizeof(PipeHeader)) return cut_before_records(contents, "header", file.size());

  FileFacts& facts = contents.facts;
  const std::string_view after_magic = file.substr(sizeof kMagic);
  // The oldest magic is the same in both byte orders, but the header's size, which follows it, is small.
  if (file.starts_with("PERFFILE"))
    facts.swapped = load<uint64_t>(after_magic.data()) > UINT32_MAX;
  else
    facts.swapped = load<uint64_t>(file.data()) != kMagic;
  ByteReader reader(after_magic, facts.swapped);
  FileHeader header{.size = reader.u64()};
  facts.pipe_mode = header.size == sizeof(PipeHeader);
  if (facts.pipe_mode) {
    facts.data = {sizeof(PipeHeader), file.size() - sizeof(PipeHeader)};
    return {};
  }
  header.attr_size = reader.u64();
  for (Section* section : {&header.attrs, &header.data, &header.event_types}) *section = read_section(reader);
  if (header.size > kHeaderSizeWithoutFeatures)
    for (uint64_t& word : header.feature_bits) word = reader.u64();
  if (!reader.ok()) return cut_before_records(contents, "header", file.size());
  SONDE_TRY(read_events(file, header, contents));
  if (header.data.offset > file.size()) return cut_before_records(contents, "header", file.size());

  const uint64_t available = file.size() - header.data.offset;
  if (header.data.size > available)
    contents.missing_bytes = header.data.size - available;
  else
    read_features(file, header, contents);
  facts.data = {header.data.offset, contents.has_features ? header.data.size : available};
  contents.unfinished = !contents.has_features && header.data.size < available;
  return {};
}

}  // namespace sonde::perfdata

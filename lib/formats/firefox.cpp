// The format is src/types/profile.ts in github.com/firefox-devtools/profiler. The viewer upgrades older versions, and
// this is the first in which all threads share one table of stacks.
#include <algorithm>

#include "sonde/base/json.h"
#include "sonde/formats/formats.h"
#include "string_table.h"
#include "tracks.h"

namespace sonde::formats {
namespace {

constexpr int kProcessedVersion = 60, kGeckoVersion = 31, kLibraryResource = 1;

double to_millis(uint64_t nanos) { return nanos / 1e6; }

// The first 16 bytes of a build id as a little-endian GUID, then an age of 0.
std::string breakpad_id(std::string hex) {
  hex.resize(32, '0');
  std::string id;
  for (const int byte : {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15}) id += hex.substr(2 * byte, 2);
  for (char& digit : id) digit = digit >= 'a' ? digit - 'a' + 'A' : digit;
  return id + '0';
}

class FirefoxWriter {
 public:
  FirefoxWriter(const digest::Digest& digest, Output& out) : digest_(digest), json_(out) {}

  void write(std::string_view producer) {
    write_meta(producer);
    json_.key("libs").begin_array();
    for (const digest::Module& module : digest_.modules) {
      json_.begin_object().field("arch", "").field("name", module.name).field("path", module.path);
      json_.field("debugName", module.name).field("debugPath", module.path);
      json_.field("breakpadId", breakpad_id(module.build_id)).field("codeId", module.build_id).end_object();
    }
    json_.end_array().key("threads").begin_array();
    for (const Track& track : make_tracks(digest_, digest_.has_moments())) write_thread(track);
    json_.end_array().key("shared").begin_object();
    write_stacks_and_frames();
    write_functions();
    empty_table("nativeSymbols", {"libIndex", "address", "name", "functionSize"});
    json_.key("stringArray").begin_array();
    for (const auto& item : strings_) json_.value(item.text);
    json_.end_array().end_object().end_object();
  }

 private:
  // Tables are stored as a column for each field.
  void begin_table(std::string_view name, size_t length) {
    json_.key(name).begin_object().field("length", length_ = length);
  }
  template <typename Cell>
  void column(std::string_view name, const Cell& cell) {
    json_.key(name).begin_array();
    for (uint32_t row = 0; row < length_; ++row) put(cell(row));
    json_.end_array();
  }
  template <typename T>
  void constant_columns(std::initializer_list<std::string_view> names, T value) {
    for (const std::string_view name : names) column(name, [&](uint32_t) { return value; });
  }
  void empty_table(std::string_view name, std::initializer_list<std::string_view> columns) {
    begin_table(name, 0);
    constant_columns(columns, 0);
    json_.end_object();
  }
  template <typename T>
  void put(T value) {
    json_.value(value);
  }
  void put(std::optional<uint32_t> value) { value ? json_.value(*value) : json_.null(); }
  // Our tables use 0 for "none" and count from 1.
  static std::optional<uint32_t> index_or_null(uint32_t id) { return id ? std::optional(id - 1) : std::nullopt; }

  void write_meta(std::string_view producer) {
    const digest::Totals totals = digest_.totals()[0];
    const bool clock = digest_.events[0].unit == digest::Event::Unit::kCpuNanos && totals.samples && totals.period;
    json_.begin_object().key("meta").begin_object();
    json_.field("version", kGeckoVersion).field("preprocessedProfileVersion", kProcessedVersion);
    json_.field("interval", clock ? to_millis(totals.period) / totals.samples : 1.0);
    json_.field("startTime", to_millis(digest_.sources[0].start_wall_nanos)).field("processType", 0);
    json_.field("product", printable(digest_.title())).field("importedFrom", producer).field("stackwalk", 1);
    json_.field("symbolicated", true).field("symbolicationNotSupported", true).field("usesOnlyOneStackType", true);
    json_.field("sourceCodeIsNotOnSearchfox", true).key("markerSchema").begin_array().end_array();
    // In the order of CodeKind. The viewer needs one that is grey.
    constexpr std::pair<std::string_view, std::string_view> kCategories[] = {
        {"User", "yellow"}, {"Kernel", "orange"}, {"Inlined", "lightblue"}, {"JIT", "green"}, {"Other", "grey"}};
    json_.key("categories").begin_array();
    for (const auto& [name, colour] : kCategories) {
      json_.begin_object().field("name", name).field("color", colour);
      json_.key("subcategories").begin_array().value("Other").end_array().end_object();
    }
    json_.end_array()
        .key("extra")
        .begin_array()
        .begin_object()
        .field("label", "Recording")
        .key("entries")
        .begin_array();
    const auto fact = [&](std::string_view label, std::string_view text) {
      json_.begin_object().field("label", label).field("format", "string").field("value", printable(text)).end_object();
    };
    for (const digest::Event& event : digest_.events) fact("Event", event.name);
    for (const perfdata::Notice& notice : digest_.notices) fact(notice.is_warning ? "Warning" : "Note", notice.message);
    json_.end_array().end_object().end_array().end_object();
  }

  void write_thread(const Track& track) {
    const digest::Thread& thread = digest_.threads[track.thread];
    // The viewer needs ids that are unique, though a thread comes once for each event and each name that it had.
    const std::string prefix = thread.source ? fmt::format("{}:", thread.source) : "";
    std::string tid = prefix + std::to_string(std::max(thread.tid, 0));
    const uint32_t earlier = tid_uses_[tid]++;
    if (earlier) tid += fmt::format(".{}", earlier);
    json_.begin_object().field("name", printable(track.name)).field("processType", "default");
    json_.field("processName", printable(thread.comm)).field("isMainThread", thread.pid == thread.tid && !earlier);
    json_.field("pid", prefix + std::to_string(std::max(thread.pid, 0))).field("tid", tid);
    json_.field("processStartupTime", 0).field("registerTime", 0).key("processShutdownTime").null();
    json_.key("unregisterTime").null().key("pausedRanges").begin_array().end_array();
    empty_table("markers", {"data", "name", "startTime", "endTime", "phase", "category"});

    const bool nanos = digest_.events[track.event].in_nanos();
    const auto& moments = track.moments;
    begin_table("samples", moments.size());
    json_.field("weightType", nanos ? "tracing-ms" : "samples");
    column("stack", [&](uint32_t row) { return digest_.entries[moments[row].entry].stack - 1; });
    column("time", [&](uint32_t row) { return digest_.has_moments() ? to_millis(moments[row].time) : row; });
    column("weight", [&](uint32_t row) { return nanos ? to_millis(moments[row].period) : moments[row].period; });
    json_.end_object().end_object();
  }

  void write_stacks_and_frames() {
    begin_table("stackTable", digest_.stacks.size() - 1);
    column("frame", [&](uint32_t row) { return digest_.stacks.frame(row + 1); });
    column("prefix", [&](uint32_t row) { return index_or_null(digest_.stacks.parent(row + 1)); });
    json_.end_object();

    const auto& locations = digest_.locations;
    begin_table("frameTable", locations.size());
    column("func", [&](uint32_t row) { return locations[row].function; });
    column("category", [&](uint32_t row) { return static_cast<int>(digest_.functions[locations[row].function].kind); });
    column("line",
           [&](uint32_t row) { return locations[row].line ? std::optional(locations[row].line) : std::nullopt; });
    constant_columns({"address"}, -1);
    constant_columns({"inlineDepth", "subcategory", "innerWindowID"}, 0);
    constant_columns({"nativeSymbol", "column"}, index_or_null(0));
    json_.end_object();
  }

  void write_functions() {
    const auto& functions = digest_.functions;
    StringTable files;
    begin_table("funcTable", functions.size());
    column("name", [&](uint32_t row) { return strings_(functions[row].name); });
    column("resource", [&](uint32_t row) { return functions[row].module; });
    column("source", [&](uint32_t row) { return index_or_null(files(functions[row].file)); });
    constant_columns({"isJS", "relevantForJS"}, false);
    constant_columns({"lineNumber", "columnNumber"}, index_or_null(0));
    json_.end_object();

    begin_table("sources", files.end() - files.begin() - 1);
    column("filename", [&](uint32_t row) { return strings_(files.begin()[row + 1].text); });
    constant_columns({"uuid"}, index_or_null(0));
    json_.end_object();

    begin_table("resourceTable", digest_.modules.size());
    column("lib", [](uint32_t row) { return row; });
    column("name", [&](uint32_t row) { return strings_(digest_.modules[row].name); });
    constant_columns({"host"}, index_or_null(0));
    constant_columns({"type"}, kLibraryResource);
    json_.end_object();
  }

  const digest::Digest& digest_;
  JsonWriter json_;
  StringTable strings_;
  size_t length_ = 0;  // of the table being written
  absl::flat_hash_map<std::string, uint32_t> tid_uses_;
};

}  // namespace

void write_firefox(const digest::Digest& digest, std::string_view producer, Output& out) {
  FirefoxWriter(digest, out).write(producer);
  out.write("\n");
}

}  // namespace sonde::formats

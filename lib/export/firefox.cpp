// The format is src/types/profile.ts in github.com/firefox-devtools/profiler. The viewer upgrades older versions, and
// this is the first in which all threads share one table of stacks.
#include <algorithm>
#include <cctype>
#include <optional>

#include "sonde/base/escape.h"
#include "sonde/base/json.h"
#include "sonde/base/text.h"
#include "tables.h"
#include "tracks.h"
#include "writers.h"

namespace sonde::exporters {
namespace {

constexpr int kProcessedVersion = 60, kGeckoVersion = 31, kLibraryResource = 1, kNoAddress = -1;
constexpr std::optional<uint32_t> kNull;

struct Category {
  std::string_view name, colour;
};

Category category_of(flamegraph::CodeKind kind) {
  switch (kind) {
    case flamegraph::CodeKind::kUser:
      return {"User", "yellow"};
    case flamegraph::CodeKind::kKernel:
      return {"Kernel", "orange"};
    case flamegraph::CodeKind::kInlined:
      return {"Inlined", "lightblue"};
    case flamegraph::CodeKind::kJit:
      return {"JIT", "green"};
    case flamegraph::CodeKind::kInterpreted:
      return {"Interpreted", "blue"};
    case flamegraph::CodeKind::kInterpreter:
      return {"Interpreter", "brown"};
    case flamegraph::CodeKind::kThread:
      break;
  }
  return {"Other", "grey"};  // the viewer needs one that is grey
}

double to_millis(uint64_t nanos) { return static_cast<double>(nanos) / kNanosPerMilli; }

// Our tables use 0 for "none" and count from 1.
std::optional<uint32_t> index_or_null(uint32_t id) { return id ? std::optional(id - 1) : kNull; }

// The first 16 bytes of a build id as a little-endian GUID, then an age of 0.
std::string breakpad_id(std::string hex) {
  constexpr size_t kGuidByteOrder[] = {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15};
  hex.resize(2 * std::size(kGuidByteOrder), '0');
  std::string id;
  for (const size_t byte : kGuidByteOrder) id += hex.substr(2 * byte, 2);
  for (char& digit : id) digit = static_cast<char>(std::toupper(digit));
  return id + '0';
}

class FirefoxWriter {
 public:
  FirefoxWriter(const profile::Profile& profile, Output& out) : profile_(profile), code_(profile), json_(out) {}

  void write(std::string_view producer) {
    json_.begin_object();
    write_meta(producer);
    write_libraries();
    json_.key("threads").begin_array();
    for (const Track& track : make_tracks(profile_, is_timed())) write_thread(track);
    json_.end_array().key("shared").begin_object();
    write_stacks_and_frames();
    write_functions();
    empty_table("nativeSymbols", {"libIndex", "address", "name", "functionSize"});
    json_.key("stringArray").begin_array();
    for (const std::string& text : strings_.all()) json_.value(text);
    json_.end_array().end_object().end_object();
  }

 private:
  bool is_timed() const { return !profile_.moments().empty(); }

  // Tables are stored as a column for each field.
  void begin_table(std::string_view name, size_t length) {
    length_ = length;
    json_.key(name).begin_object().field("length", length);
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
  void put(std::optional<uint32_t> value) {
    if (value)
      json_.value(*value);
    else
      json_.null();
  }

  void write_meta(std::string_view producer) {
    const profile::Totals totals = profile_.totals()[0];
    const bool clock = profile_.events()[0].unit == profile::Event::Unit::kCpuNanos && totals.samples && totals.period;
    json_.key("meta").begin_object();
    json_.field("version", kGeckoVersion).field("preprocessedProfileVersion", kProcessedVersion);
    json_.field("interval", clock ? to_millis(totals.period) / totals.samples : 1.0);
    json_.field("startTime", to_millis(profile_.sources()[0].start_wall_nanos)).field("processType", 0);
    json_.field("product", printable(profile_.title())).field("importedFrom", producer).field("stackwalk", 1);
    json_.field("symbolicated", true).field("symbolicationNotSupported", true).field("usesOnlyOneStackType", true);
    json_.field("sourceCodeIsNotOnSearchfox", true).key("markerSchema").begin_array().end_array();
    json_.key("categories").begin_array();
    for (const flamegraph::CodeKind kind : flamegraph::kCodeKinds) {
      const Category category = category_of(kind);
      json_.begin_object().field("name", category.name).field("color", category.colour);
      json_.key("subcategories").begin_array().value("Other").end_array().end_object();
    }
    json_.end_array();
    write_facts();
    json_.end_object();
  }

  void write_facts() {
    const auto fact = [&](std::string_view label, std::string_view text) {
      json_.begin_object().field("label", label).field("format", "string").field("value", printable(text)).end_object();
    };
    json_.key("extra").begin_array().begin_object().field("label", "Recording").key("entries").begin_array();
    for (const profile::Event& event : profile_.events()) fact("Event", event.name);
    for (const Notice& notice : profile_.notices()) fact(notice.is_warning ? "Warning" : "Note", notice.message);
    json_.end_array().end_object().end_array();
  }

  void write_libraries() {
    json_.key("libs").begin_array();
    for (const CodeTables::Module& module : code_.modules()) {
      json_.begin_object().field("arch", "").field("name", module.name).field("path", module.path);
      json_.field("debugName", module.name).field("debugPath", module.path);
      json_.field("breakpadId", breakpad_id(module.build_id)).field("codeId", module.build_id).end_object();
    }
    json_.end_array();
  }

  void write_thread(const Track& track) {
    const profile::Context& thread = track.context;
    // The viewer needs ids that are unique, though a thread comes once for each event and each name that it had.
    const std::string prefix = thread.source ? fmt::format("{}:", thread.source) : "";
    std::string tid = prefix + std::to_string(std::max(thread.tid, 0));
    const uint32_t earlier = tid_uses_[tid];
    tid_uses_[tid] = earlier + 1;
    if (earlier) tid += fmt::format(".{}", earlier);
    json_.begin_object().field("name", printable(track.name)).field("processType", "default");
    json_.field("processName", printable(profile_.text(thread.comm)));
    json_.field("isMainThread", thread.pid == thread.tid && !earlier);
    json_.field("pid", prefix + std::to_string(std::max(thread.pid, 0))).field("tid", tid);
    json_.field("processStartupTime", 0).field("registerTime", 0).key("processShutdownTime").null();
    json_.key("unregisterTime").null().key("pausedRanges").begin_array().end_array();
    empty_table("markers", {"data", "name", "startTime", "endTime", "phase", "category"});

    const bool nanos = profile_.events()[thread.event].in_nanos();
    const std::vector<profile::Moment>& moments = track.moments;
    begin_table("samples", moments.size());
    json_.field("weightType", nanos ? "tracing-ms" : "samples");
    column("stack", [&](uint32_t row) { return index_or_null(profile_.buckets()[moments[row].bucket].stack); });
    column("time", [&](uint32_t row) { return is_timed() ? to_millis(moments[row].time) : row; });
    column("weight", [&](uint32_t row) { return nanos ? to_millis(moments[row].period) : moments[row].period; });
    json_.end_object().end_object();
  }

  void write_stacks_and_frames() {
    begin_table("stackTable", profile_.stacks().size() - 1);
    column("frame", [&](uint32_t row) { return code_.location_at(row + 1); });
    column("prefix", [&](uint32_t row) { return index_or_null(profile_.stacks().parent(row + 1)); });
    json_.end_object();

    const std::vector<CodeTables::Location>& locations = code_.locations();
    begin_table("frameTable", locations.size());
    column("func", [&](uint32_t row) { return locations[row].function; });
    column("category",
           [&](uint32_t row) { return flamegraph::kind_number(code_.functions()[locations[row].function].kind); });
    column("line", [&](uint32_t row) { return locations[row].line ? std::optional(locations[row].line) : kNull; });
    constant_columns({"address"}, kNoAddress);
    constant_columns({"inlineDepth", "subcategory", "innerWindowID"}, 0);
    constant_columns({"nativeSymbol", "column"}, kNull);
    json_.end_object();
  }

  void write_functions() {
    const std::vector<CodeTables::Function>& functions = code_.functions();
    StringTable files;
    begin_table("funcTable", functions.size());
    column("name", [&](uint32_t row) { return strings_.intern(functions[row].name); });
    column("resource", [&](uint32_t row) { return functions[row].module; });
    column("source", [&](uint32_t row) { return index_or_null(files.intern(functions[row].file)); });
    constant_columns({"isJS", "relevantForJS"}, false);
    constant_columns({"lineNumber", "columnNumber"}, kNull);
    json_.end_object();

    begin_table("sources", files.all().size() - 1);
    column("filename", [&](uint32_t row) { return strings_.intern(files.all()[row + 1]); });
    constant_columns({"uuid"}, kNull);
    json_.end_object();

    begin_table("resourceTable", code_.modules().size());
    column("lib", [](uint32_t row) { return row; });
    column("name", [&](uint32_t row) { return strings_.intern(code_.modules()[row].name); });
    constant_columns({"host"}, kNull);
    constant_columns({"type"}, kLibraryResource);
    json_.end_object();
  }

  const profile::Profile& profile_;
  const CodeTables code_;
  JsonWriter json_;
  StringTable strings_;
  size_t length_ = 0;  // of the table being written
  absl::flat_hash_map<std::string, uint32_t> tid_uses_;
};

}  // namespace

void write_firefox(const profile::Profile& profile, std::string_view producer, Output& out) {
  FirefoxWriter(profile, out).write(producer);
  out.write("\n");
}

}  // namespace sonde::exporters

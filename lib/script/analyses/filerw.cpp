// Who reads, writes and syncs which files: a row for each file, or, for one process, a row for each access.
#include <algorithm>
#include <array>
#include <deque>
#include <map>

#include "sonde/base/escape.h"
#include "sonde/base/json.h"
#include "sonde/script/analysis.h"

namespace sonde::script {
namespace {

enum IoKind : uint8_t { kIoRead, kIoWrite, kIoFailed, kIoSync, kIoKinds };
constexpr std::string_view kIoSortKeys[] = {"count", "bytes", "time", "file", "pid", "comm"};
constexpr uint32_t kNoIoStack = UINT32_MAX;
constexpr int64_t kNoPosition = -1;  // pipes, sockets and terminals have none

std::string_view io_event(size_t kind) {
  if (kind == kIoFailed) return "vfs:file_io_failed";
  if (kind == kIoSync) return "vfs:file_sync";
  return kind == kIoWrite ? "vfs:generic_file_aio_write" : "vfs:generic_file_aio_read";
}

std::string_view io_word(size_t kind) {
  if (kind == kIoFailed) return "failed";
  if (kind == kIoSync) return "sync";
  return kind == kIoWrite ? "write" : "read";
}

struct IoTotals {
  uint64_t count = 0;
  uint64_t bytes = 0;
  uint64_t nanos = 0;
  uint64_t longest = 0;

  void add(const IoTotals& more) {
    count += more.count;
    bytes += more.bytes;
    nanos += more.nanos;
    longest = std::max(longest, more.longest);
  }
};

// One process's reads of a file, or its writes, or its syncs, or its calls that failed in one way.
struct FileRow {
  int32_t pid;
  std::string comm;
  std::string path;
  std::string_view call;
  uint32_t error;
  IoTotals totals;
  std::map<uint32_t, IoTotals> stacks;
  uint64_t steps = 0;  // from one access to the next
  uint64_t sequential_steps = 0;
  uint64_t inode = 0;
  int64_t next_position = kNoPosition;

  std::string_view pattern() const {
    if (steps == 0) return "";
    constexpr uint64_t kSequentialFromPercent = 90;
    constexpr uint64_t kRandomUpToPercent = 10;
    if (100 * sequential_steps >= kSequentialFromPercent * steps) return "sequential";
    return 100 * sequential_steps <= kRandomUpToPercent * steps ? "random" : "mixed";
  }
};

// A line of the output: a whole FileRow, or one access of it.
struct IoLine {
  const FileRow* row;
  IoTotals totals;
  uint64_t time = 0;
  int64_t position = kNoPosition;
  int32_t tid = 0;
  int32_t cpu = 0;
  uint32_t stack = kNoIoStack;
};

struct IoFields {
  uint32_t event = UINT32_MAX;
  const tracefs::Field *position, *bytes, *name, *duration, *inode, *device, *error, *is_write, *only_data;

  std::string_view call_of(size_t kind, std::string_view raw) const {
    if (kind == kIoSync) return only_data && only_data->number(raw) ? "fdatasync" : "fsync";
    return kind == kIoWrite || (is_write && is_write->number(raw)) ? "write" : "read";
  }
};

class FileReadsAndWrites : public Analysis {
 public:
  void declare_recording(OptionTable& options) override {
    options.flag({0, "all-files", "", "also pipes, sockets, terminals and devices"}, all_files_);
  }

  Status settle_recording(record::RecorderOptions& recorder, bool has_command) const override {
    if (wants_stacks_) recorder.stacks = record::Stacks::kAuto;
    return record::trace_file_io(recorder, has_command, all_files_);
  }

  void declare(OptionTable& options) override {
    options.value(
        {0, "sort", "KEY", "order rows by count, bytes, time, file, pid or comm"},
        [this](std::string_view key) -> Status {
          if (std::find(std::begin(kIoSortKeys), std::end(kIoSortKeys), key) == std::end(kIoSortKeys))
            return usage_error("there is no key '{}'", key).with_hint("use count, bytes, time, file, pid or comm");
          sort_ = key;
          return {};
        });
    options.number({0, "top", "N", "print only the first N rows of each table"}, top_);
    options.flag({0, "no-stacks", "", "leave out the stacks of a recording made with -g"}, hide_stacks_);
    options.flag({0, "json", "", "print JSON"}, json_);
    options.flag({0, "csv", "", "print comma-separated values"}, csv_);
    options.flag({0, "syncs", "", "with --csv, print the syncs in place of the reads and writes"}, csv_of_syncs_);
    options.newcomer();
    options.flag({'g', "", "", "show the stacks that made the calls"}, wants_stacks_);
  }

  Status take_operands(const std::vector<std::string>& operands) override {
    if (json_ && csv_) return usage_error("--json and --csv exclude each other");
    if (csv_of_syncs_ && !csv_) return usage_error("--syncs is for --csv").with_hint("text and JSON have them anyway");
    return choice_.take(operands);
  }

  Status begin(replay::Replay& replay) override {
    replay_ = &replay;
    for (size_t kind = 0; kind < kIoKinds; ++kind) {
      const auto found = find_tracepoint(replay, io_event(kind));
      if (!found) continue;
      const auto field = [&](std::string_view name) { return found->format->field(name); };
      if (!field("fname")) return fail("this recording's {} has no fname field", io_event(kind));
      fields_[kind] = {
          found->event,          field("pos"),           field("bytes"), field("fname"),    field("common_duration"),
          field("common_inode"), field("common_device"), field("error"), field("is_write"), field("datasync")};
      with_stacks_ |= !hide_stacks_ && replay.has_stacks(found->event);
    }
    if (!fields_[kIoRead].name && !fields_[kIoWrite].name)
      return fail("this recording has no {} events", io_event(kIoRead))
          .with_hint("record with 'sonde script record filerw'");
    if (wants_stacks_ && !replay.has_stacks(0)) return fail("this recording has no stacks").with_hint("record with -g");
    return {};
  }

  void on_sample(const replay::Sample& sample) override {
    size_t kind = 0;
    while (kind < kIoKinds && fields_[kind].event != sample.event) ++kind;
    if (kind == kIoKinds || !choice_.admits(sample.pid, sample.tid, replay_->comm(sample.thread->comm))) return;
    const IoFields& fields = fields_[kind];
    const auto number = [&](const tracefs::Field* field) { return field ? field->number(sample.raw) : 0; };
    const std::string_view path = fields.name->text(sample.raw);
    const std::string_view call = fields.call_of(kind, sample.raw);
    const auto error = static_cast<uint32_t>(number(fields.error));
    const uint64_t inode = number(fields.inode);

    // A path that was too long to be told whole is known by its inode.
    const uint64_t identity[] = {static_cast<uint64_t>(sample.pid), sample.thread->comm, error, number(fields.device),
                                 path.starts_with("...") ? inode : 0};
    key_.assign(bytes_of(identity)).append(call).append(path);
    FileRow*& known = rows_by_key_[key_];
    if (!known)
      known = &rows_[kind].emplace_back(
          FileRow{sample.pid, replay_->comm(sample.thread->comm), std::string(path), call, error});
    FileRow& row = *known;

    const IoLine access{&row,
                        {1, number(fields.bytes), number(fields.duration), number(fields.duration)},
                        sample.time,
                        fields.position ? static_cast<int64_t>(number(fields.position)) : kNoPosition,
                        sample.tid,
                        sample.cpu,
                        with_stacks_ ? stack_of(sample) : kNoIoStack};
    row.totals.add(access.totals);
    if (with_stacks_) row.stacks[access.stack].add(access.totals);
    if (row.next_position >= 0 && row.inode == inode) {
      ++row.steps;
      if (access.position == row.next_position) ++row.sequential_steps;
    }
    row.inode = inode;
    row.next_position = access.position < 0 ? kNoPosition : static_cast<int64_t>(access.position + access.totals.bytes);
    ++counts_[kind];
    if (choice_.chosen()) lines_[kind].push_back(access);
  }

  Status print(Output& out) override {
    for (size_t kind = 0; kind < kIoKinds; ++kind) arrange(kind);
    if (json_) {
      print_json(out);
    } else if (csv_) {
      print_csv(out);
    } else {
      print_table(kIoRead, out);
      print_table(kIoWrite, out);
      if (counts_[kIoSync]) print_table(kIoSync, out);
      if (counts_[kIoFailed]) print_table(kIoFailed, out);
    }
    return {};
  }

 private:
  // The user's frames only: the kernel's are those of the tracing.
  uint32_t stack_of(const replay::Sample& sample) {
    const std::span<const replay::FrameId> stack = traced_stack(*replay_, sample, StackPart::kUser);
    unnamed.count(replay_->frames(), stack);
    const std::vector<replay::FunctionId> functions = functions_of(replay_->frames(), stack);
    const auto [entry, is_new] = stack_ids_.try_emplace(functions, stacks_.size());
    if (is_new) {
      std::vector<std::string>& names = stacks_.emplace_back();
      for (const replay::FunctionId function : functions) names.push_back(replay_->frames().function(function).name);
    }
    return entry->second;
  }

  std::vector<std::pair<uint32_t, IoTotals>> stacks_of(const IoLine& line) const {
    if (line.stack != kNoIoStack) return {{line.stack, line.totals}};
    std::vector<std::pair<uint32_t, IoTotals>> stacks(line.row->stacks.begin(), line.row->stacks.end());
    std::stable_sort(stacks.begin(), stacks.end(), [](auto& a, auto& b) { return a.second.count > b.second.count; });
    return stacks;
  }

  // Ties, and so single accesses by default, stay in order of time.
  void arrange(size_t kind) {
    std::vector<IoLine>& lines = lines_[kind];
    if (!choice_.chosen())
      for (const FileRow& row : rows_[kind]) lines.push_back({&row, row.totals});
    const auto order = [&](auto before) { std::stable_sort(lines.begin(), lines.end(), before); };
    if (sort_ == "count") order([](auto& a, auto& b) { return a.totals.count > b.totals.count; });
    if (sort_ == "bytes") order([](auto& a, auto& b) { return a.totals.bytes > b.totals.bytes; });
    if (sort_ == "time") order([](auto& a, auto& b) { return a.totals.nanos > b.totals.nanos; });
    if (sort_ == "file") order([](auto& a, auto& b) { return a.row->path < b.row->path; });
    if (sort_ == "pid") order([](auto& a, auto& b) { return a.row->pid < b.row->pid; });
    if (sort_ == "comm") order([](auto& a, auto& b) { return a.row->comm < b.row->comm; });
    lines.resize(std::min(lines.size(), top_));
  }

  static std::string seconds(uint64_t nanos) {
    return fmt::format("{}.{:09}", nanos / kNanosPerSecond, nanos % kNanosPerSecond);
  }
  static std::string outcome_of(const FileRow& row) {
    return row.error ? fmt::format("{}: {}", row.call, errno_text(static_cast<int>(row.error))) : std::string(row.call);
  }

  // A sync moves no bytes, so its table has the longest call in their place.
  static std::string totals_text(const IoLine& line, size_t kind) {
    const double millis = static_cast<double>(line.totals.nanos) / kNanosPerMilli;
    const double longest = static_cast<double>(line.totals.longest) / kNanosPerMilli;
    const FileRow& row = *line.row;
    if (kind == kIoSync) return fmt::format("{:12.3f} {:10.3f}  {}", longest, millis, outcome_of(row));
    const std::string_view pattern = row.steps ? row.pattern() : "-";
    return fmt::format("{:12} {:10.3f}  {}", line.totals.bytes, millis, row.error ? outcome_of(row) : pattern);
  }

  static std::string_view last_heading(size_t kind) {
    if (kind == kIoSync) return "call";
    return kind == kIoFailed ? "error" : "pattern";
  }

  // The fields that a line of CSV has after the totals.
  std::string csv_details(const IoLine& line) const {
    if (!choice_.chosen()) return std::string(line.row->error ? "" : line.row->pattern());
    const std::string position = line.position < 0 ? "" : std::to_string(line.position);
    return fmt::format("{},{},{},{}", line.tid, line.cpu, line.time, position);
  }

  void print_table(size_t kind, Output& out) const {
    const bool each = choice_.chosen();
    const bool failed = kind == kIoFailed;
    const bool names_calls = failed || kind == kIoSync;
    if (kind != kIoRead) out.write("\n");
    if (each)
      out.print("Number of {}: {}\n", failed ? "failed calls" : io_word(kind), counts_[kind]);
    else
      out.print("All {} {}: {}\n", io_word(kind), failed ? "calls" : "events", counts_[kind]);

    // One very long path sticks out, and leaves the other rows as they are.
    constexpr size_t kLeastWidth = 10;
    constexpr size_t kMostWidth = 72;
    size_t width = kLeastWidth;
    for (const FileRow& row : rows_[kind]) width = std::max(width, std::min(printable(row.path).size(), kMostWidth));
    if (each)
      out.print("{:>7} {:>3} {:>16}  {:<{}} {:>12} {:>10} {:>10}{}\n", "pid", "cpu", "timestamp", "file name", width,
                "position", "Bytes", "time us", names_calls ? fmt::format("  {}", last_heading(kind)) : "");
    else
      out.print("{:>7} {:<15} {:<{}} {:>8} {:>12} {:>10}  {}\n", "pid", "comm",
                failed ? "file" : fmt::format("{} file", io_word(kind)), width, "count",
                kind == kIoSync ? "longest ms" : "Bytes", "time ms", last_heading(kind));
    for (const IoLine& line : lines_[kind]) {
      const FileRow& row = *line.row;
      const auto nanos = static_cast<double>(line.totals.nanos);
      if (each)
        out.print("{:7} {:3} {:>16}  {:<{}} {:>12} {:10} {:10.1f}{}\n", row.pid, line.cpu, seconds(line.time),
                  printable(row.path), width, line.position < 0 ? "-" : std::to_string(line.position),
                  line.totals.bytes, nanos / kNanosPerMicro, names_calls ? "  " + outcome_of(row) : "");
      else
        out.print("{:7} {:<15} {:<{}} {:8} {}\n", row.pid, printable(row.comm), printable(row.path), width,
                  line.totals.count, totals_text(line, kind));
      for (const auto& [stack, totals] : stacks_of(line))
        out.print("{:>16} {}\n", each ? "" : fmt::format("{} from", totals.count),
                  printable(join(stacks_[stack], " < ")));
    }
  }

  void print_json_line(const IoLine& line, size_t kind, JsonWriter& json) const {
    const bool is_transfer = kind == kIoRead || kind == kIoWrite;
    const FileRow& row = *line.row;
    const auto add_totals = [&](const IoTotals& totals) {
      json.field("count", totals.count).field("bytes", totals.bytes).field("time_ns", totals.nanos);
    };
    json.begin_object().field("pid", row.pid).field("comm", row.comm).field("file", row.path);
    add_totals(line.totals);
    if (choice_.chosen()) {
      json.field("tid", line.tid).field("cpu", line.cpu).field("timestamp_ns", line.time).key("position");
      if (line.position < 0)
        json.null();
      else
        json.value(line.position);
    } else if (is_transfer && row.steps) {
      json.field("pattern", row.pattern());
    } else if (is_transfer) {
      json.key("pattern").null();
    }
    if (!is_transfer) json.field("call", row.call).field("errno", row.error);
    if (kind == kIoSync) json.field("max_ns", line.totals.longest);
    if (with_stacks_) {
      json.key("stacks").begin_array();
      for (const auto& [stack, totals] : stacks_of(line)) {
        json.begin_object();
        add_totals(totals);
        json.key("frames").begin_array();
        for (const std::string& name : stacks_[stack]) json.value(name);
        json.end_array().end_object();
      }
      json.end_array();
    }
    json.end_object();
  }

  void print_json(Output& out) const {
    JsonWriter json(out);
    json.begin_object().field("lost", replay_->losses().lost);
    for (size_t kind = 0; kind < kIoKinds; ++kind) {
      json.key(io_word(kind)).begin_object().field("events", counts_[kind]);
      json.key(choice_.chosen() ? "accesses" : "files").begin_array();
      for (const IoLine& line : lines_[kind]) print_json_line(line, kind, json);
      json.end_array().end_object();
    }
    json.end_object();
    out.write("\n");
  }

  // With stacks, a file has a line for each.
  void print_csv(Output& out) const {
    out.print("call,errno,pid,comm,file,count,bytes,time_ns,{}{}\n",
              choice_.chosen() ? "tid,cpu,timestamp_ns,position" : "pattern", with_stacks_ ? ",stack" : "");
    for (size_t kind = 0; kind < kIoKinds; ++kind) {
      if ((kind == kIoSync) != csv_of_syncs_) continue;
      for (const IoLine& line : lines_[kind]) {
        const FileRow& row = *line.row;
        const std::string rest = csv_details(line);
        const auto print_line = [&](const IoTotals& totals, const std::string& stack) {
          out.print("{},{},{},{},{},{},{},{},{}{}\n", row.call, row.error, row.pid, csv_field(row.comm),
                    csv_field(row.path), totals.count, totals.bytes, totals.nanos, rest, stack);
        };
        if (!with_stacks_) print_line(line.totals, "");
        for (const auto& [stack, totals] : stacks_of(line))
          print_line(totals, ',' + csv_field(join(stacks_[stack], ";")));
      }
    }
  }

  ProcessChoice choice_;
  std::string sort_ = "count";
  size_t top_ = SIZE_MAX;
  bool all_files_ = false;
  bool wants_stacks_ = false;
  bool hide_stacks_ = false;
  bool json_ = false;
  bool csv_ = false;
  bool csv_of_syncs_ = false;

  replay::Replay* replay_ = nullptr;
  std::array<IoFields, kIoKinds> fields_{};
  bool with_stacks_ = false;
  std::array<uint64_t, kIoKinds> counts_{};
  std::array<std::deque<FileRow>, kIoKinds> rows_;
  std::array<std::vector<IoLine>, kIoKinds> lines_;
  absl::flat_hash_map<std::string, FileRow*> rows_by_key_;
  std::string key_;
  std::vector<std::vector<std::string>> stacks_;  // leaf first
  absl::flat_hash_map<std::vector<replay::FunctionId>, uint32_t> stack_ids_;
};

}  // namespace

AnalysisInfo filerw_analysis() {
  return {"filerw", "[comm|pid]", "reads, writes and syncs by process and file", create_analysis<FileReadsAndWrites>};
}

}  // namespace sonde::script

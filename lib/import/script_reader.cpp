#include "sonde/import/script_reader.h"

#include <algorithm>

#include "sonde/base/progress.h"
#include "sonde/base/text.h"

namespace sonde::importers {
namespace {

// What has to be known of the whole text before a line of it can be read.
struct ScriptLayout {
  bool has_ids = true;
  bool has_sample_lines = false;  // -F ip,sym prints nothing but stacks
};

// What -F iregs, insn and brstack print after a stack, in place of the empty line.
bool is_stack_trailer(std::string_view line) {
  line = trim(line);
  return line.starts_with("ABI:") || line.starts_with("insn:") || line.starts_with("ilen:") ||
         (line.starts_with("0x") && line.find("/0x") != std::string_view::npos);
}

// A sample stays open until a line comes that is no part of it. A line that might as well be prose, such as a thread's
// name alone, opens one on trial: it counts once a frame follows.
class SampleGrouper {
 public:
  SampleGrouper(const ScriptLayout& layout, const std::function<void(const ScriptSample&)>& on_sample)
      : layout_(layout), on_sample_(on_sample) {}

  ScriptRemainder run(TextLines lines) {
    for (std::string_view line; lines.next(line);) {
      number_ = lines.number();
      read_line(line);
    }
    close();
    return std::move(remainder_);
  }

 private:
  void read_line(std::string_view line) {
    if (line.empty())
      end_stack();
    else if (is_indented_frame(line))
      add_frame(line);
    else if (line == "#" || line.starts_with("# "))
      add_comment(line);
    else if (const size_t record = line.find("PERF_RECORD_"); record != std::string_view::npos)
      read_record(line.substr(record));
    else if (const SampleLine parsed = parse_sample_line(line, layout_.has_ids); parsed.is_unmistakable())
      open(parsed);
    else
      read_doubtful_line(line, parsed);
  }

  void read_doubtful_line(std::string_view line, const SampleLine& parsed) {
    const bool takes_frames = is_open_ && sample_.line.is_unmistakable() && sample_.line.frame.empty();
    const bool takes_source = is_open_ && !sample_.frames.empty() && sample_.frames.back().source.empty();
    if (takes_frames && is_bare_frame(line))
      add_frame(line);
    else if (takes_source && parsed.frame.empty() && parse_source_line(line))
      sample_.frames.back().source = line;
    else if (line.starts_with('#'))
      add_comment(line);
    else if (is_stack_trailer(line) || line.starts_with('|'))  // the latter is -F srccode
      end_stack();
    else if (takes_frames && parsed.frame.empty())
      remainder_.skipped.add(number_);
    else
      open(parsed);
  }

  void add_comment(std::string_view line) {
    if (!has_samples_) remainder_.comments.push_back(line);
  }

  void read_record(std::string_view record) {
    constexpr std::string_view kLost = "PERF_RECORD_LOST lost ";
    close();
    if (record.starts_with(kLost)) remainder_.lost += parse_integer<uint64_t>(record.substr(kLost.size())).value_or(0);
  }

  void add_frame(std::string_view line) {
    if (!is_open_ && layout_.has_sample_lines) {
      remainder_.skipped.add(number_);
      return;
    }
    if (!is_open_) open({});
    // With a stack, an address on the sample's own line is that of -F addr.
    if (!sample_.has_stack) sample_.frames.clear();
    sample_.has_stack = true;
    sample_.frames.push_back({line});
  }

  void open(const SampleLine& line) {
    close();
    is_open_ = true;
    opened_at_ = number_;
    sample_.line = line;
    sample_.has_stack = false;
    sample_.frames.clear();
    if (!line.frame.empty()) sample_.frames.push_back({line.frame});
  }

  // A stack may be empty, and where all samples have doubtful lines, only the empty line after it tells of it.
  void end_stack() { close(has_doubtful_stacks_); }

  void close(bool needs_no_frames = false) {
    if (!is_open_) return;
    is_open_ = false;
    if (sample_.frames.empty() && !sample_.line.is_unmistakable() && !needs_no_frames) {
      remainder_.skipped.add(opened_at_);
      return;
    }
    has_samples_ = true;
    if (sample_.has_stack) has_doubtful_stacks_ = !sample_.line.is_unmistakable();
    on_sample_(sample_);
  }

  const ScriptLayout& layout_;
  const std::function<void(const ScriptSample&)>& on_sample_;
  ScriptRemainder remainder_;
  ScriptSample sample_;
  uint64_t number_ = 0, opened_at_ = 0;
  bool is_open_ = false, has_samples_ = false, has_doubtful_stacks_ = false;
};

// A trial reading of the first lines.
class ScriptProbe {
 public:
  explicit ScriptProbe(std::string_view text) {
    constexpr size_t kProbeSize = size_t{128} << 10;
    const std::function<void(const ScriptSample&)> count = [this](const ScriptSample& sample) { add(sample); };
    // The header of a large machine is long.
    text = without_byte_order_mark(text);
    while (text.starts_with("# ") || text.starts_with("#\n") || text.starts_with("#\r")) take_until(text, '\n');
    if (text.size() > kProbeSize) text = text.substr(0, text.rfind('\n', kProbeSize) + 1);
    skipped_ = SampleGrouper({}, count).run(TextLines(text)).skipped.count;
    has_records_ = text.find(": PERF_RECORD_") != std::string_view::npos;
  }

  ScriptLayout layout() const {
    const bool all_have_ids = likely_ids_ > 0 && likely_ids_ + doubtful_ids_ == sample_lines_;
    return {.has_ids = sure_ids_ > 0 || all_have_ids || sample_lines_ == 0, .has_sample_lines = sample_lines_ > 0};
  }

  ScriptLikeness likeness() const {
    constexpr uint64_t kMostSkippedPerLineRead = 3;
    if (has_records_) return ScriptLikeness::kSure;
    if (lines_read_ == 0 || skipped_ > kMostSkippedPerLineRead * lines_read_) return ScriptLikeness::kNone;
    const bool mostly_ids = 2 * (sure_ids_ + likely_ids_ + doubtful_ids_) > sample_lines_;
    return has_stacks_ || mostly_ids ? ScriptLikeness::kSure : ScriptLikeness::kPossible;
  }

 private:
  void add(const ScriptSample& sample) {
    const SampleLine& line = sample.line;
    // "thread 12 step: a;b 34" is a folded stack.
    const bool may_be_folded = !line.time && !sample.has_stack && !is_tracepoint_name(line.event) &&
                               line.frame.find('(') == std::string_view::npos && ends_in_weight(line);
    if (may_be_folded) return;
    lines_read_ += 1 + sample.frames.size();
    has_stacks_ |= sample.has_stack;
    if (line.comm.empty() && line.event.empty() && !line.tid && !line.cpu && !line.time && !line.period) return;
    ++sample_lines_;
    if (line.id_evidence == IdEvidence::kSure) ++sure_ids_;
    if (line.id_evidence == IdEvidence::kLikely) ++likely_ids_;
    if (line.id_evidence == IdEvidence::kDoubtful) ++doubtful_ids_;
  }

  static bool ends_in_weight(const SampleLine& line) {
    const std::string_view tail = line.frame.empty() ? line.payload : line.frame;
    const size_t gap = tail.find_last_of(" \t");
    if (gap != std::string_view::npos) return parse_double(tail.substr(gap + 1)).has_value();
    return parse_double(tail).has_value();
  }

  uint64_t lines_read_ = 0, skipped_ = 0;
  uint64_t sample_lines_ = 0, sure_ids_ = 0, likely_ids_ = 0, doubtful_ids_ = 0;
  bool has_stacks_ = false, has_records_ = false;
};

}  // namespace

std::string_view ScriptRemainder::header_field(std::string_view label) const {
  const std::string start = fmt::format("# {} : ", label);
  for (const std::string_view line : comments)
    if (line.starts_with(start)) return line.substr(start.size());
  return {};
}

std::vector<Notice> ScriptRemainder::notices(std::string_view name) const {
  std::vector<Notice> all;
  if (lost)
    all.push_back({fmt::format("{}: {} records were lost while recording", name, format_count(lost)),
                   "record with a larger ring (-m) or a lower rate (-F)"});
  if (skipped.count)
    all.push_back({fmt::format("{}: left out {} line(s) that are no part of a sample, the first at line {}", name,
                               format_count(skipped.count), skipped.first)});
  return all;
}

ScriptRemainder read_script(std::string_view text, const std::function<void(const ScriptSample&)>& on_sample) {
  const ScriptLayout layout = ScriptProbe(text).layout();
  Progress progress("Reading", text.size());
  return SampleGrouper(layout, on_sample).run(TextLines(text, [&](size_t done) { progress.update(done); }));
}

ScriptLikeness script_likeness(std::string_view text) { return ScriptProbe(text).likeness(); }

}  // namespace sonde::importers

#include "sonde/export/folded.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "sonde/base/escape.h"
#include "sonde/base/text.h"
#include "sonde/flamegraph/flame_tree.h"

namespace sonde::exporters {
namespace {

// Weights are whole numbers everywhere else, so a file with fractions is scaled by this.
constexpr uint64_t kFractionScale = 1000;
// Other formats have signed weights.
constexpr uint64_t kMostWeight = INT64_MAX;
constexpr const char* kFoldedForm = "a folded line is 'root;caller;leaf WEIGHT'";

struct FoldedLine {
  std::string_view stack;
  uint64_t whole;
  double fraction;
};

struct FoldedText {
  std::vector<FoldedLine> lines;
  uint64_t bad_lines = 0, first_bad_line = 0;
  bool has_fractions = false;
};

std::optional<FoldedLine> parse_folded_line(std::string_view line) {
  const size_t gap = line.find_last_of(" \t");
  if (gap == std::string_view::npos) return std::nullopt;
  const std::string_view stack = trim(line.substr(0, gap));
  const std::string_view weight = line.substr(gap + 1);
  if (stack.find_first_not_of(';') == std::string_view::npos) return std::nullopt;
  if (const auto whole = parse_integer<uint64_t>(weight)) return FoldedLine{stack, *whole, 0};
  const auto real = parse_double(weight);
  if (!real || *real < 0 || *real >= static_cast<double>(kMostWeight)) return std::nullopt;
  return FoldedLine{stack, static_cast<uint64_t>(*real), *real - std::floor(*real)};
}

FoldedText split_folded(std::string_view text) {
  const char line_end = text.find('\n') == std::string_view::npos ? '\r' : '\n';
  FoldedText folded;
  for (uint64_t number = 1; !text.empty(); ++number) {
    const std::string_view line = trim(take_until(text, line_end));
    if (line.empty() || line == "#" || line.starts_with("# ")) continue;
    if (const auto parsed = parse_folded_line(line)) {
      folded.lines.push_back(*parsed);
      if (parsed->fraction > 0) folded.has_fractions = true;
    } else {
      if (folded.bad_lines == 0) folded.first_bad_line = number;
      ++folded.bad_lines;
    }
  }
  return folded;
}

replay::FrameId intern_folded_frame(std::string_view frame, replay::Frames& frames) {
  using enum replay::FrameKind;
  constexpr std::pair<std::string_view, replay::FrameKind> kMarks[] = {
      {"_[k]", kKernel}, {"_[i]", kInlined}, {"_[j]", kJit}};
  for (const auto& [mark, kind] : kMarks)
    if (frame.ends_with(mark) && frame != mark)
      return frames.intern_name(frame.substr(0, frame.size() - mark.size()), kind);
  return frames.intern_name(frame, kNative);
}

Error too_heavy(const std::string& name) {
  return fail("the weights in {} add up to more than 2^63", name).with_hint("scale them down");
}

Result<profile::Profile> count_folded(const FoldedText& folded, const std::string& name,
                                      const profile::ProfileOptions& options) {
  profile::Profile counted(options);
  const uint32_t event = counted.add_event({folded.has_fractions ? "thousandths" : "weight"});
  const profile::ContextId context = counted.intern_context({.event = event, .source = counted.add_source({name})});
  const uint64_t scale = folded.has_fractions ? kFractionScale : 1;
  absl::flat_hash_map<std::string_view, replay::FrameId> frames;
  for (const FoldedLine& line : folded.lines) {
    if (line.whole > kMostWeight / scale) return too_heavy(name);
    const uint64_t weight = line.whole * scale + std::llround(line.fraction * scale);
    if (weight > kMostWeight - counted.totals()[event].period) return too_heavy(name);
    profile::StackId stack = profile::kEmptyStack;
    for (std::string_view rest = line.stack; !rest.empty();) {
      const std::string_view frame = take_until(rest, ';');
      if (frame.empty()) continue;
      const auto [place, added] = frames.try_emplace(frame);
      if (added) place->second = intern_folded_frame(frame, counted.frames());
      stack = counted.stacks().child(stack, place->second);
    }
    counted.add_bucket({.context = context, .leaf = counted.stacks().frame(stack), .stack = stack, .period = weight});
  }
  counted.stacks().drop_index();
  return counted;
}

}  // namespace

Status add_folded(std::string_view text, const std::string& name, profile::Profile& profile) {
  if (is_utf16(text)) return fail("{} is UTF-16 text", name).with_hint("convert it with 'iconv -f UTF-16 -t UTF-8'");
  const FoldedText folded = split_folded(without_byte_order_mark(text));
  if (folded.lines.empty() && !folded.bad_lines) return fail("{} holds no stacks", name).with_hint(kFoldedForm);
  // Other text, such as the output of `perf script`, has the odd line that ends in a number.
  if (folded.bad_lines > folded.lines.size())
    return fail("{} is neither a recording nor folded stacks: see line {}", name, folded.first_bad_line)
        .with_hint(kFoldedForm);

  profile::Profile counted = SONDE_TRY(count_folded(folded, name, profile.options()));
  if (folded.bad_lines)
    counted.notices().push_back({fmt::format("{}: left out {} line(s) with no stack or no weight, the first at line {}",
                                             name, folded.bad_lines, folded.first_bad_line),
                                 kFoldedForm});
  if (folded.has_fractions)
    counted.notices().push_back(
        {fmt::format("{}: its weights have fractions, so all are multiplied by {}", name, kFractionScale)});
  const std::string event = counted.events()[0].name;
  profile.merge(std::move(counted));
  if (profile.totals()[SONDE_TRY(profile.find_event(event))].period > kMostWeight) return too_heavy(name);
  return {};
}

void write_folded(const profile::Profile& profile, uint32_t event, Weight weight, Output& out) {
  const flamegraph::FlameTree tree(profile, flamegraph::Matching::kName);
  const std::vector<profile::Totals> self = tree.self_totals(profile, event);
  std::vector<std::string> names;
  names.reserve(tree.labels().size());
  for (const flamegraph::Label& label : tree.labels()) {
    std::string& name = names.emplace_back(printable(label.name));
    std::replace(name.begin(), name.end(), ';', ':');
  }
  std::string path;
  std::vector<size_t> path_ends = {0};  // by depth
  for (uint32_t id = 1; id < tree.size() && !out.failed(); ++id) {
    path_ends.resize(tree[id].depth);
    path.resize(path_ends.back());
    if (tree[id].depth > 1) path += ';';
    path += names[tree[id].label];
    path_ends.push_back(path.size());
    const uint64_t value = weight == Weight::kPeriod ? self[id].period : self[id].samples;
    if (value == 0) continue;
    out.write(path);
    out.print(" {}\n", value);
  }
}

}  // namespace sonde::exporters

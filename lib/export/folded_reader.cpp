#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "folded_marks.h"
#include "sonde/base/text.h"
#include "sonde/base/text_input.h"
#include "sonde/export/folded.h"

namespace sonde::exporters {
namespace {

// Weights are whole numbers everywhere else, so those with fractions are counted in a smaller unit.
struct FoldedUnit {
  uint64_t scale;
  std::string_view event;
};
constexpr FoldedUnit kFoldedUnits[] = {
    {1, "weight"}, {1'000, "thousandths"}, {1'000'000, "millionths"}, {1'000'000'000, "billionths"}};
// Other formats have signed weights.
constexpr uint64_t kMostWeight = INT64_MAX;
constexpr const char* kFoldedForm = "a folded line is 'root;caller;leaf WEIGHT'";

struct FoldedLine {
  std::string_view stack;
  uint64_t whole;
  double fraction;
};

bool is_blank_or_comment(std::string_view line) { return line.empty() || line == "#" || line.starts_with("# "); }

std::optional<FoldedLine> split_off_weight(std::string_view line) {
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

std::optional<FoldedLine> parse_folded_line(std::string_view line, Count count) {
  const std::optional<FoldedLine> last = split_off_weight(line);
  if (!last || count == Count::kOnly) return last;
  const std::optional<FoldedLine> first = split_off_weight(last->stack);
  if (!first || count == Count::kBefore) return first;
  return FoldedLine{first->stack, last->whole, last->fraction};
}

replay::FrameId intern_folded_frame(std::string_view frame, replay::Frames& frames) {
  for (const auto& [mark, kind] : kFoldedMarks)
    if (frame.ends_with(mark) && frame != mark)
      return frames.intern_name(frame.substr(0, frame.size() - mark.size()), kind);
  return frames.intern_name(frame, replay::FrameKind::kNative);
}

Error too_heavy(const std::string& name) {
  return fail("the weights in {} add up to more than 2^63", name).with_hint("scale them down");
}

// Adds up the lines of each stack. Only their sums are rounded.
class FoldedCounter {
 public:
  FoldedCounter(const std::string& name, const profile::ProfileOptions& options) : name_(name), counted_(options) {}

  Status read(std::string_view text, Count count) {
    TextLines lines(text);
    uint64_t good_lines = 0;
    SkippedLines bad_lines;
    for (std::string_view line; lines.next(line);) {
      line = trim(line);
      if (is_blank_or_comment(line)) continue;
      const std::optional<FoldedLine> parsed = parse_folded_line(line, count);
      if (!parsed) {
        bad_lines.add(lines.number());
        continue;
      }
      ++good_lines;
      SONDE_TRY(add(*parsed));
    }
    if (!good_lines && !bad_lines.count) return fail("{} holds no stacks", name_).with_hint(kFoldedForm);
    // Other text has the odd line that ends in a number.
    if (bad_lines.count > good_lines)
      return fail("{} is neither a recording nor folded stacks, nor the text of 'perf script': see line {}", name_,
                  bad_lines.first)
          .with_hint(kFoldedForm);
    if (bad_lines.count && count != Count::kBefore)
      counted_.notices().push_back(
          {fmt::format("{}: left out {} line(s) with no stack or no weight, the first at line {}", name_,
                       bad_lines.count, bad_lines.first),
           kFoldedForm});
    return {};
  }

  // The largest in which rounding loses no stack, and moves less than a thousandth of the total.
  const FoldedUnit* fitting_unit() const {
    const FoldedUnit* unit = std::begin(kFoldedUnits);
    if (total_fraction_ == 0) return unit;
    ++unit;
    while (unit + 1 != std::end(kFoldedUnits) && total() * unit[1].scale < static_cast<double>(kMostWeight) &&
           rounds_badly(unit->scale))
      ++unit;
    return unit;
  }

  Result<profile::Profile> finish(const FoldedUnit& unit) && {
    const uint32_t event = counted_.add_event({std::string(unit.event)});
    const profile::ContextId context =
        counted_.intern_context({.event = event, .source = counted_.add_source({name_})});
    if (unit.scale > 1 && total() * unit.scale >= static_cast<double>(kMostWeight)) return too_heavy(name_);
    for (const auto& [stack, whole, fraction] : sums_) {
      const uint64_t weight = whole * unit.scale + std::llround(fraction * unit.scale);
      counted_.add_bucket(
          {.context = context, .leaf = counted_.stacks().frame(stack), .stack = stack, .period = weight});
    }
    counted_.stacks().drop_index();
    return std::move(counted_);
  }

 private:
  struct Sum {
    profile::StackId stack;
    uint64_t whole = 0;
    double fraction = 0;
  };

  Status add(const FoldedLine& line) {
    if (line.whole > kMostWeight - total_whole_) return too_heavy(name_);
    profile::StackId stack = profile::kEmptyStack;
    for (std::string_view rest = line.stack; !rest.empty();) {
      const std::string_view frame = take_until(rest, ';');
      if (frame.empty()) continue;
      const auto [place, added] = frames_.try_emplace(frame);
      if (added) place->second = intern_folded_frame(frame, counted_.frames());
      stack = counted_.stacks().child(stack, place->second);
    }
    sum_of_stack_.resize(counted_.stacks().size(), kNoSum);
    if (sum_of_stack_[stack] == kNoSum) {
      sum_of_stack_[stack] = sums_.size();
      sums_.push_back({stack});
    }
    Sum& sum = sums_[sum_of_stack_[stack]];
    sum.whole += line.whole;
    sum.fraction += line.fraction;
    total_whole_ += line.whole;
    total_fraction_ += line.fraction;
    return {};
  }

  double total() const { return static_cast<double>(total_whole_) + total_fraction_; }

  bool rounds_badly(double scale) const {
    constexpr double kMostErrorShare = 0.001;
    double error = 0;
    for (const Sum& sum : sums_) {
      const double exact = sum.fraction * scale;
      if (sum.whole == 0 && exact > 0 && std::round(exact) == 0) return true;
      error += std::abs(std::round(exact) - exact);
    }
    return error > kMostErrorShare * total() * scale;
  }

  static constexpr uint32_t kNoSum = UINT32_MAX;

  const std::string& name_;
  profile::Profile counted_;
  absl::flat_hash_map<std::string_view, replay::FrameId> frames_;
  std::vector<Sum> sums_;
  std::vector<uint32_t> sum_of_stack_;
  uint64_t total_whole_ = 0;
  double total_fraction_ = 0;
};

// The smaller of `unit` and that of the folded text already in the profile, which is converted to it.
Result<const FoldedUnit*> agree_on_unit(const FoldedUnit* unit, const std::string& name, profile::Profile& profile) {
  for (uint32_t event = 0; event < profile.events().size(); ++event) {
    const auto* earlier = std::ranges::find(kFoldedUnits, profile.events()[event].name, &FoldedUnit::event);
    if (earlier == std::end(kFoldedUnits)) continue;
    if (earlier >= unit) return earlier;
    const uint64_t factor = unit->scale / earlier->scale;
    if (profile.totals()[event].period > kMostWeight / factor) return too_heavy(name);
    profile.rescale(event, factor, std::string(unit->event));
    break;
  }
  return unit;
}

}  // namespace

bool looks_folded(std::string_view text) {
  uint64_t all = 0, stacks = 0;
  TextLines lines(text);
  for (std::string_view line; lines.next(line);) {
    if (is_blank_or_comment(line)) continue;
    ++all;
    if (line.find(';') != std::string_view::npos && split_off_weight(line)) ++stacks;
  }
  return 2 * stacks > all;
}

bool is_differential(std::string_view text) {
  bool has_stacks = false;
  TextLines lines(text);
  for (std::string_view line; lines.next(line);) {
    line = trim(line);
    if (is_blank_or_comment(line) || !split_off_weight(line)) continue;
    if (!parse_folded_line(line, Count::kBefore)) return false;
    has_stacks = true;
  }
  return has_stacks;
}

Status add_folded(std::string_view text, const std::string& name, profile::Profile& profile, Count count) {
  const std::optional<std::string> recoded = recoded_text(text);
  FoldedCounter counter(name, profile.options());
  SONDE_TRY(counter.read(recoded ? std::string_view(*recoded) : text, count));
  const FoldedUnit* const own_unit = counter.fitting_unit();
  const FoldedUnit* const unit = SONDE_TRY(agree_on_unit(own_unit, name, profile));
  profile.merge(SONDE_TRY(std::move(counter).finish(*unit)));
  if (own_unit->scale > 1)
    profile.notices().push_back(
        {fmt::format("{}: its weights have fractions, so all are multiplied by {}", name, unit->scale)});
  if (profile.totals()[SONDE_TRY(profile.find_event(unit->event))].period > kMostWeight) return too_heavy(name);
  return {};
}

}  // namespace sonde::exporters

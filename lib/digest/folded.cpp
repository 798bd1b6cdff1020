#include "sonde/digest/folded.h"

#include <algorithm>
#include <cmath>

#include "sonde/base/escape.h"
#include "sonde/base/text.h"
#include "sonde/digest/flame_tree.h"

namespace sonde::digest {
namespace {

// Weights are whole numbers everywhere else, so a file with fractions is scaled by this.
constexpr uint64_t kFractionScale = 1000;

struct FoldedLine {
  std::string_view stack;
  uint64_t whole;
  double fraction;
};

std::optional<FoldedLine> parse_folded_line(std::string_view line) {
  const size_t gap = line.find_last_of(" \t");
  if (gap == std::string_view::npos) return std::nullopt;
  const std::string_view stack = trim(line.substr(0, gap)), weight = line.substr(gap + 1);
  if (stack.find_first_not_of(';') == std::string_view::npos) return std::nullopt;
  if (const auto whole = parse_integer<uint64_t>(weight)) return FoldedLine{stack, *whole, 0};
  const auto real = parse_double(weight);
  if (!real || *real < 0 || *real >= 0x1p63) return std::nullopt;
  return FoldedLine{stack, static_cast<uint64_t>(*real), *real - std::floor(*real)};
}

Function folded_function(std::string_view frame, uint32_t module) {
  constexpr std::pair<std::string_view, CodeKind> kMarks[] = {
      {"_[k]", CodeKind::kKernel}, {"_[i]", CodeKind::kInlined}, {"_[j]", CodeKind::kJit}};
  for (const auto& [mark, kind] : kMarks)
    if (frame.ends_with(mark) && frame != mark)
      return {std::string(frame.substr(0, frame.size() - mark.size())), module, kind};
  return {std::string(frame), module};
}

struct FoldedText {
  std::vector<FoldedLine> lines;
  uint64_t bad_lines = 0, first_bad_line = 0;
};

FoldedText split_folded(std::string_view text) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  const char line_end = text.find('\n') == std::string_view::npos ? '\r' : '\n';
  FoldedText folded;
  for (uint64_t number = 1; !text.empty(); ++number) {
    const std::string_view line = trim(take_until(text, line_end));
    if (line.empty() || line == "#" || line.starts_with("# ")) continue;
    if (const auto parsed = parse_folded_line(line))
      folded.lines.push_back(*parsed);
    else if (folded.bad_lines++ == 0)
      folded.first_bad_line = number;
  }
  return folded;
}

}  // namespace

bool looks_like_text(std::string_view head) {
  for (const std::string_view magic : {"PERFILE2", "2ELIFREP", "\x1f\x8b", "\x28\xb5\x2f\xfd"})
    if (head.starts_with(magic) || magic.starts_with(head)) return false;
  return head.starts_with("\xff\xfe") || head.starts_with("\xfe\xff") || head.find('\0') == std::string_view::npos;
}

Status add_folded(std::string_view text, const std::string& name, Digest& digest) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
    return fail("{} is UTF-16 text", name).with_hint("convert it with 'iconv -f UTF-16 -t UTF-8'");
  const FoldedText folded = split_folded(text);
  const std::string form = "a folded line is 'root;caller;leaf WEIGHT'";
  if (folded.lines.empty() && !folded.bad_lines) return fail("{} holds no stacks", name).with_hint(form);
  // Other text, such as the output of `perf script`, has the odd line that ends in a number.
  if (folded.bad_lines > folded.lines.size())
    return fail("{} is neither a recording nor folded stacks: see line {}", name, folded.first_bad_line)
        .with_hint(form);
  if (folded.bad_lines)
    digest.notices.push_back({fmt::format("{}: left out {} line(s) with no stack or no weight, the first at line {}",
                                          name, folded.bad_lines, folded.first_bad_line),
                              form});

  const bool fractions = std::any_of(folded.lines.begin(), folded.lines.end(), [](auto& l) { return l.fraction > 0; });
  if (fractions)
    digest.notices.push_back({fmt::format("{}: its weights have fractions, so all are multiplied by 1000", name)});
  const uint32_t event = digest.events.intern({fractions ? "thousandths" : "weight"});
  const uint32_t thread = digest.threads.intern({static_cast<uint32_t>(digest.sources.size())});
  const uint32_t module = digest.modules.intern({});
  digest.sources.push_back({name});
  digest.timed = false;

  absl::flat_hash_map<std::string_view, uint32_t> locations;
  profile::StackTable stacks;
  const StackId offset = digest.stacks.size() - 1;
  uint64_t total = digest.totals()[event].period;
  for (const FoldedLine& line : folded.lines) {
    const uint64_t scale = fractions ? kFractionScale : 1;
    uint64_t weight = 0;
    if (__builtin_mul_overflow(line.whole, scale, &weight) ||
        __builtin_add_overflow(weight, std::llround(line.fraction * scale), &weight) ||
        __builtin_add_overflow(total, weight, &total) || total > INT64_MAX)
      return fail("the weights in {} add up to more than 2^63", name).with_hint("scale them down");
    StackId stack = profile::kEmptyStack;
    for (std::string_view rest = line.stack; !rest.empty();) {
      const std::string_view frame = take_until(rest, ';');
      if (frame.empty()) continue;
      const auto [place, added] = locations.try_emplace(frame);
      if (added) place->second = digest.locations.intern({digest.functions.intern(folded_function(frame, module))});
      stack = stacks.child(stack, place->second);
    }
    digest.entries.push_back({event, thread, stack + offset, weight, 0});
  }
  digest.stacks.append(stacks, std::identity());
  return {};
}

void write_folded(const Digest& digest, uint32_t event, Weight weight, Output& out) {
  const FlameTree tree(digest, Matching::kName);
  const std::vector<Totals> self = tree.self_totals(digest, event);
  std::vector<std::string> names;
  names.reserve(tree.labels().size());
  for (const Label& label : tree.labels()) {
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
    if (const uint64_t value = weight == Weight::kPeriod ? self[id].period : self[id].samples) {
      out.write(path);
      out.print(" {}\n", value);
    }
  }
}

}  // namespace sonde::digest

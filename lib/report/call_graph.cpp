#include "call_graph.h"

#include <algorithm>
#include <cmath>

#include "sonde/base/append.h"
#include "sonde/base/text.h"

namespace sonde::report {
namespace {

using Layout = CallGraphStyle::Layout;
using profile::CallNode;

constexpr std::string_view kGraphMargin = "            ", kBranchColumn = "|          ", kBlankColumn = "           ";
constexpr std::string_view kFlatMargin = "                ";

class GraphPrinter {
 public:
  GraphPrinter(const profile::Histogram& histogram, const ReportStyle& style, std::string& out)
      : histogram_(histogram), style_(style), relative_(style.graph.layout == Layout::kFractal), out_(out) {}

  void print_tree(const CallNode& root, uint64_t row_period) {
    const size_t start = out_.size();
    const CallNode* fork = &root;
    std::string margin(kGraphMargin);
    // A trunk that carries the whole row needs no figure.
    if (root.children.size() == 1 && root.children[0].total.period == row_period) {
      const CallNode& trunk = root.children[0];
      // Sorted by symbol first, the row has just named the first frame.
      const bool skips_first =
          !histogram_.options().keys.empty() && histogram_.options().keys[0] == profile::SortKey::kSymbol;
      fork = for_each_in_run(trunk, [&](const CallNode& node) {
        if (skips_first && &node == &trunk) return;
        const bool first = out_.size() == start;
        if (first) out_.append(margin).append("|\n");
        out_.append(margin).append(first ? "---" : "");
        print_line_of(node);
        if (first) margin += "   ";
      });
    }
    print_branches(*fork, relative_ ? row_period : histogram_.total().period, margin);
    if (out_.size() > start) out_ += '\n';
  }

  void print_paths(const CallNode& root) {
    Path path;
    collect_paths(root, path);
    std::stable_sort(paths_.begin(), paths_.end(),
                     [](auto& a, auto& b) { return a.back()->ending.period > b.back()->ending.period; });
    paths_.resize(std::min(paths_.size(), style_.graph.print_limit));
    for (const Path& nodes : paths_) {
      // As in perf, a flat path's figure includes the chains that go on from it.
      if (style_.graph.layout == Layout::kFolded)
        print_folded(nodes, value(nodes.back()->ending, histogram_.total().period));
      else
        print_flat(nodes, value(nodes.back()->total, histogram_.total().period));
      out_ += '\n';
    }
  }

 private:
  using Path = std::vector<const CallNode*>;

  void print_label(const CallNode& node) { append_label(histogram_.profile().frames().function_of(node.frame), out_); }

  void print_line_of(const CallNode& node) {
    print_label(node);
    out_ += '\n';
  }

  void print_folded(const Path& nodes, const std::string& figure) {
    out_ += figure;
    for (const CallNode* node : nodes) {
      out_ += node == nodes[0] ? ' ' : ';';
      const size_t start = out_.size();
      print_label(*node);
      std::replace(out_.begin() + start, out_.end(), ';', ':');
    }
  }

  void print_flat(const Path& nodes, const std::string& figure) {
    out_.append(kBlankColumn).append(figure).append("\n");
    for (const CallNode* node : nodes) {
      out_ += kFlatMargin;
      print_line_of(*node);
    }
  }

  std::string value(const profile::Totals& totals, uint64_t whole) const {
    if (style_.graph.value == CallGraphStyle::Value::kPeriod) return std::to_string(totals.period);
    if (style_.graph.value == CallGraphStyle::Value::kCount) return std::to_string(totals.samples);
    const double percent = percent_of(totals.period, whole);
    return coloured_percent(fmt::format("{:.2f}%", percent), percent, style_.colour);
  }

  // Frames that all the same chains pass through share one figure. Returns the last of them.
  template <typename Visit>
  static const CallNode* for_each_in_run(const CallNode& first, const Visit& visit) {
    for (const CallNode* node = &first;; node = node->children.data()) {
      visit(*node);
      if (node->children.size() != 1 || node->children[0].total.samples != node->total.samples) return node;
    }
  }

  void print_branches(const CallNode& parent, uint64_t whole, const std::string& margin) {
    std::span<const CallNode> branches(parent.children);
    while (relative_ && !branches.empty() && percent_of(branches.back().total.period, whole) < style_.graph.threshold)
      branches = branches.first(branches.size() - 1);
    branches = branches.first(std::min(branches.size(), style_.graph.print_limit));
    profile::Totals rest{whole, parent.total.samples};
    for (const CallNode& branch : branches) {
      rest = {rest.period - branch.total.period, rest.samples - branch.total.samples};
      const bool last = &branch == &branches.back() && !(relative_ && rest.period);
      const std::string inner = margin + std::string(last ? kBlankColumn : kBranchColumn);
      out_.append(margin).append(kBranchColumn).append("\n");
      start_branch(margin, last, value(branch.total, whole));
      const CallNode* end = for_each_in_run(branch, [&](const CallNode& node) {
        if (&node != &branch) out_ += inner;
        print_line_of(node);
      });
      print_branches(*end, relative_ ? end->total.period - end->ending.period : whole, inner);
    }
    if (!relative_ || rest.period == 0 || branches.empty()) return;
    start_branch(margin, true, value(rest, whole));
    out_ += "[...]\n";
  }

  void start_branch(const std::string& margin, bool last, const std::string& figure) {
    out_.append(margin).append(last ? " --" : "|--").append(figure).append("--");
  }

  void collect_paths(const CallNode& parent, Path& path) {
    for (const CallNode& node : parent.children) {
      path.push_back(&node);
      if (node.ending.samples && node.ending.period >= least_period_shown(histogram_, style_.graph))
        paths_.push_back(path);
      collect_paths(node, path);
      path.pop_back();
    }
  }

  const profile::Histogram& histogram_;
  const ReportStyle& style_;
  bool relative_;
  std::string& out_;
  std::vector<Path> paths_;
};

struct StyleWord {
  std::string_view word;
  void (*apply)(CallGraphStyle&);
};

// An abbreviation means the first that it fits.
constexpr StyleWord kStyleWords[] = {
    {"graph", [](CallGraphStyle& style) { style.layout = Layout::kGraph; }},
    {"fractal", [](CallGraphStyle& style) { style.layout = Layout::kFractal; }},
    {"flat", [](CallGraphStyle& style) { style.layout = Layout::kFlat; }},
    {"folded", [](CallGraphStyle& style) { style.layout = Layout::kFolded; }},
    {"none", [](CallGraphStyle& style) { style.layout = Layout::kNone; }},
    {"percent", [](CallGraphStyle& style) { style.value = CallGraphStyle::Value::kPercent; }},
    {"period", [](CallGraphStyle& style) { style.value = CallGraphStyle::Value::kPeriod; }},
    {"count", [](CallGraphStyle& style) { style.value = CallGraphStyle::Value::kCount; }},
    {"caller", [](CallGraphStyle& style) { style.order = profile::CallOrder::kCallerFirst; }},
    {"callee", [](CallGraphStyle& style) { style.order = profile::CallOrder::kCalleeFirst; }},
    {"function", [](CallGraphStyle&) {}},  // chains are always told apart by function
};

Result<const StyleWord*> style_word(std::string_view word) {
  std::vector<std::string> words;
  for (const StyleWord& known : kStyleWords) {
    if (known.word.starts_with(word)) return &known;
    words.emplace_back(known.word);
  }
  return fail("sonde does not support '{}' here", word)
      .with_hint(suggest(word, words, "write a threshold in percent, and any of " + join(words, ", ")));
}

}  // namespace

// The first number is the threshold, and the second the most chains to print.
Status CallGraphStyle::parse(std::string_view text) {
  constexpr double kLargestNumber = 1e9;
  int numbers = 0;
  for (const std::string_view word : split(text, ',')) {
    const std::optional<double> number = parse_double(word);
    if (!number || *number < 0 || *number >= kLargestNumber || numbers == 2) {
      const StyleWord* known = SONDE_TRY(style_word(word));
      known->apply(*this);
      continue;
    }
    if (numbers == 0)
      threshold = *number;
    else
      print_limit = *number >= 1 ? static_cast<size_t>(*number) : SIZE_MAX;
    ++numbers;
  }
  return {};
}

profile::CallOrder CallGraphStyle::order_for(const profile::Histogram& histogram) const {
  return order.value_or(histogram.options().children ? profile::CallOrder::kCallerFirst
                                                     : profile::CallOrder::kCalleeFirst);
}

void append_label(const replay::Function& function, std::string& out) {
  append_printable(out, function.name);
  if (function.inlined()) out += " (inlined)";
}

std::string coloured_percent(std::string text, double percent, bool colour) {
  constexpr double kGreenAbove = 0.5, kRedFrom = 5;
  constexpr std::string_view kRed = "\033[31m", kGreen = "\033[32m", kPlain = "\033[m";
  if (!colour || percent <= kGreenAbove) return text;
  return fmt::format("{}{}{}", percent >= kRedFrom ? kRed : kGreen, text, kPlain);
}

uint64_t least_period_shown(const profile::Histogram& histogram, const CallGraphStyle& style) {
  const double least = static_cast<double>(histogram.total().period) * std::min(style.threshold, 100.0) / 100;
  return least < 0x1p64 ? static_cast<uint64_t>(least) : UINT64_MAX;
}

void append_call_graph(const profile::Histogram& histogram, size_t row, const ReportStyle& style, std::string& out) {
  const Layout layout = style.graph.layout;
  const uint64_t least = layout == Layout::kFractal ? 0 : least_period_shown(histogram, style.graph);
  if (layout == Layout::kNone || histogram.rows()[row].children < least) return;
  const CallNode root = histogram.call_tree(row, style.graph.order_for(histogram), least);
  GraphPrinter printer(histogram, style, out);
  if (layout == Layout::kGraph || layout == Layout::kFractal)
    printer.print_tree(root, histogram.rows()[row].children);
  else
    printer.print_paths(root);
}

}  // namespace sonde::report

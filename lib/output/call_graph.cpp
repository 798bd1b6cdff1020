#include "call_graph.h"

#include <algorithm>
#include <cmath>

#include "sonde/base/escape.h"
#include "sonde/base/text.h"

namespace sonde::output {
namespace {

using Layout = CallGraphStyle::Layout;
using profile::CallNode;

constexpr std::string_view kGraphMargin = "            ", kBranchColumn = "|          ", kBlankColumn = "           ";

class GraphPrinter {
 public:
  GraphPrinter(const profile::Histogram& histogram, const ReportStyle& style, const std::vector<std::string>& labels,
               std::string& out)
      : histogram_(histogram),
        style_(style),
        relative_(style.graph.layout == Layout::kFractal),
        labels_(labels),
        out_(out) {}

  void print_tree(const CallNode& root, uint64_t row_period) {
    const size_t start = out_.size();
    const CallNode* fork = &root;
    std::string margin(kGraphMargin);
    // A trunk that carries the whole row needs no figure.
    if (root.children.size() == 1 && root.children[0].total.period == row_period) {
      // Sorted by symbol first, the row has just named the first frame.
      bool skip = histogram_.options().keys[0] == profile::SortKey::kSymbol;
      fork = for_each_in_run(root.children[0], [&](const CallNode& node) {
        if (std::exchange(skip, false)) return;
        const bool first = out_.size() == start;
        if (first) out_.append(margin).append("|\n");
        out_.append(margin).append(first ? "---" : "").append(label(node)) += '\n';
        if (first) margin += "   ";
      });
    }
    print_branches(*fork, relative_ ? row_period : histogram_.total().period, margin);
    if (out_.size() > start) out_ += '\n';
  }

  void print_paths(const CallNode& root) {
    std::vector<const CallNode*> path;
    collect_paths(root, path);
    std::stable_sort(paths_.begin(), paths_.end(),
                     [](auto& a, auto& b) { return a.back()->ending.period > b.back()->ending.period; });
    paths_.resize(std::min(paths_.size(), style_.graph.print_limit));
    const bool folded = style_.graph.layout == Layout::kFolded;
    for (const auto& nodes : paths_) {
      out_.append(folded ? "" : kBlankColumn).append(value(nodes.back()->ending, histogram_.total().period)) +=
          folded ? ' ' : '\n';
      for (const CallNode* node : nodes) {
        std::string name = label(*node);
        if (folded) std::replace(name.begin(), name.end(), ';', ':');
        out_.append(folded ? (node == nodes[0] ? "" : ";") : "                ")
            .append(name)
            .append(folded ? "" : "\n");
      }
      out_ += '\n';
    }
  }

 private:
  const std::string& label(const CallNode& node) const {
    return labels_[histogram_.profile().frames()[node.frame].function];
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
      start_branch(margin, last, value(branch.total, whole));
      const CallNode* end = for_each_in_run(branch, [&](const CallNode& node) {
        out_.append(&node == &branch ? std::string_view() : inner).append(label(node)) += '\n';
      });
      print_branches(*end, relative_ ? end->total.period - end->ending.period : whole, inner);
    }
    if (!relative_ || rest.period == 0 || branches.empty()) return;
    start_branch(margin, true, value(rest, whole));
    out_ += "[...]\n";
  }

  void start_branch(const std::string& margin, bool last, const std::string& figure) {
    out_.append(margin)
        .append(kBranchColumn)
        .append("\n")
        .append(margin)
        .append(last ? " --" : "|--")
        .append(figure)
        .append("--");
  }

  void collect_paths(const CallNode& parent, std::vector<const CallNode*>& path) {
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
  const std::vector<std::string>& labels_;
  std::string& out_;
  std::vector<std::vector<const CallNode*>> paths_;
};

}  // namespace

Status CallGraphStyle::parse(std::string_view text) {
  const std::vector<std::string> words = {"graph",  "fractal", "flat",   "folded", "none",    "percent",
                                          "period", "count",   "caller", "callee", "function"};
  int numbers = 0;
  for (const std::string_view word : split(text, ',')) {
    if (const auto number = parse_double(word); number && *number >= 0 && *number < 1e9 && numbers < 2) {
      if (numbers++ == 0)
        threshold = *number;
      else
        print_limit = *number >= 1 ? static_cast<size_t>(*number) : SIZE_MAX;
      continue;
    }
    const auto index =
        std::find_if(words.begin(), words.end(), [&](auto& known) { return known.starts_with(word); }) - words.begin();
    if (index == std::ssize(words))
      return fail("sonde does not support '{}' here", word)
          .with_hint(suggest(word, words, "write a threshold in percent, and any of " + join(words, ", ")));
    if (index < 5)
      layout = static_cast<Layout>(index);
    else if (index < 8)
      value = static_cast<Value>(index - 5);
    else if (index < 10)
      order = static_cast<profile::CallOrder>(index - 8);
  }
  return {};
}

profile::CallOrder CallGraphStyle::order_for(const profile::Histogram& histogram) const {
  return order.value_or(histogram.options().children ? profile::CallOrder::kCallerFirst
                                                     : profile::CallOrder::kCalleeFirst);
}

std::string frame_label(const replay::Function& function) {
  return printable(function.name) + (function.inlined ? " (inlined)" : "");
}

std::string coloured_percent(std::string text, double percent, bool colour) {
  if (!colour || percent <= 0.5) return text;
  return fmt::format("\033[{}m{}\033[m", percent >= 5 ? 31 : 32, text);
}

uint64_t least_period_shown(const profile::Histogram& histogram, const CallGraphStyle& style) {
  const double least = static_cast<double>(histogram.total().period) * std::min(style.threshold, 100.0) / 100;
  return least < 0x1p64 ? static_cast<uint64_t>(least) : UINT64_MAX;
}

void append_call_graph(const profile::Histogram& histogram, size_t row, const ReportStyle& style,
                       const std::vector<std::string>& labels, std::string& out) {
  const Layout layout = style.graph.layout;
  const uint64_t least = layout == Layout::kFractal ? 0 : least_period_shown(histogram, style.graph);
  if (layout == Layout::kNone || histogram.rows()[row].children < least) return;
  const CallNode root = histogram.call_tree(row, style.graph.order_for(histogram), least);
  GraphPrinter printer(histogram, style, labels, out);
  if (layout == Layout::kGraph || layout == Layout::kFractal)
    printer.print_tree(root, histogram.rows()[row].children);
  else
    printer.print_paths(root);
}

}  // namespace sonde::output

// A flame graph as a picture with no script: a heading, the boxes with the root at the bottom, and footnotes.
// A viewer opens at the top, where a deep graph has next to nothing. So one that is taller than a screen hangs from
// its root instead, with the notes above it.
#include <algorithm>
#include <set>

#include "palette.h"
#include "sonde/base/escape.h"
#include "sonde/base/text.h"
#include "sonde/base/utf8.h"
#include "writers.h"

namespace sonde::flamegraph {
namespace {

// Lengths are in pixels.
constexpr int kMargin = 10, kRowHeight = 17, kHeadingHeight = 56;
constexpr int kFontSize = 11, kTitleFontSize = 15;
constexpr double kCharacterWidth = 6.65;  // of a monospaced font at kFontSize
constexpr int kTextInset = 3, kTextBaseline = 12;
constexpr double kNarrowestBox = 0.3, kNarrowestSlivers = 1;
constexpr double kGapBetweenBoxes = 0.6, kNarrowestBoxWithGap = 3;
constexpr uint32_t kMostUprightRows = 40;  // a laptop's window
constexpr uint32_t kMostRows = 500;        // viewers take seconds over many more, and converters refuse them
constexpr std::string_view kFaintText = "#57606a", kWarningText = "#9a5700", kSliversFill = "#f1e7da";

// XML, unlike HTML, also forbids U+FFFE and U+FFFF.
std::string xml_text(std::string_view text) {
  std::string escaped = html_text(text);
  for (const std::string_view forbidden : {"\xef\xbf\xbe", "\xef\xbf\xbf"})
    for (size_t at = escaped.find(forbidden); at != std::string::npos; at = escaped.find(forbidden, at))
      escaped.replace(at, forbidden.size(), "?");
  return escaped;
}

size_t characters_in(double width) { return std::max(0.0, width - 2 * kTextInset) / kCharacterWidth; }

// Escaped, and cut short with an ellipsis where it does not fit.
std::string fitted(std::string_view name, double width) {
  constexpr size_t kFewestCharacters = 3;
  const size_t room = characters_in(width);
  if (room < kFewestCharacters) return "";
  const std::string text = printable(name);
  std::vector<size_t> starts;
  for (size_t at = 0; at < text.size(); ++at)
    if (!is_utf8_continuation(text[at])) starts.push_back(at);
  return xml_text(starts.size() <= room ? text : text.substr(0, starts[room - 1]) + "…");
}

struct SvgBox {
  uint32_t node;
  double left, width;
  bool slivers = false;  // a run of siblings too narrow to draw, which must not pass for self time
};

std::vector<SvgBox> lay_out(const FlameTree& tree, const std::vector<profile::Totals>& totals, double width) {
  const double scale = width / std::max<uint64_t>(totals[FlameTree::kRoot].period, 1);
  std::vector<SvgBox> boxes;
  std::vector<double> next_left = {kMargin};  // by depth
  for (uint32_t id = FlameTree::kRoot; id < tree.size();) {
    const SvgBox box{id, next_left[tree[id].depth], totals[id].period * scale};
    next_left.resize(tree[id].depth + 1);
    next_left.back() += box.width;
    next_left.push_back(box.left);
    if (box.width >= kNarrowestBox)
      boxes.push_back(box);
    else if (!boxes.empty() && boxes.back().slivers && tree[boxes.back().node].parent == tree[id].parent)
      boxes.back().width += box.width;
    else
      boxes.push_back({id, box.left, box.width, true});
    id = box.width >= kNarrowestBox ? id + 1 : tree[id].end;
  }
  std::erase_if(boxes, [](const SvgBox& box) { return box.slivers && box.width < kNarrowestSlivers; });
  return boxes;
}

// Of the deepest box, counting the root's.
uint32_t rows_of(const FlameTree& tree, const std::vector<SvgBox>& boxes) {
  uint32_t rows = 1;
  for (const SvgBox& box : boxes) rows = std::max(rows, tree[box.node].depth + 1);
  return rows;
}

// A recording from another machine can lack hundreds of objects.
std::vector<Notice> footnotes(std::vector<Notice> notices) {
  constexpr size_t kMostFootnotes = 6;
  std::erase_if(notices, [](const Notice& notice) { return notice.is_minor; });
  std::stable_partition(notices.begin(), notices.end(), [](const Notice& notice) { return notice.is_warning; });
  if (notices.size() <= kMostFootnotes + 1) return notices;
  notices[kMostFootnotes].message = fmt::format("and {} more", notices.size() - kMostFootnotes);
  notices.resize(kMostFootnotes + 1);
  return notices;
}

// By node.
std::vector<profile::Totals> totals_of_source(const profile::Profile& profile, const FlameTree& tree, uint32_t source) {
  std::vector<profile::Totals> sums(tree.size());
  for (uint32_t id = 0; id < profile.buckets().size(); ++id) {
    const profile::Bucket& bucket = profile.buckets()[id];
    if (profile.context_of(bucket).source == source) sums[tree.node_of_bucket(id)] += {bucket.period, bucket.samples};
  }
  for (uint32_t id = tree.size() - 1; id > FlameTree::kRoot; --id) sums[tree[id].parent] += sums[id];
  return sums;
}

class SvgWriter {
 public:
  SvgWriter(const profile::Profile& profile, const FlameTree& tree, const FlameOptions& options, Output& out)
      : tree_(tree),
        options_(options),
        out_(out),
        event_(profile.events()[options.event]),
        totals_(options.differential ? totals_of_source(profile, tree, 1) : tree.totals(profile, options.event)),
        totals_before_(options.differential ? totals_of_source(profile, tree, 0) : std::vector<profile::Totals>()),
        inner_width_(options.width - 2 * kMargin),
        boxes_(lay_out(tree, totals_, inner_width_)),
        footnotes_(footnotes(profile.notices())),
        rows_(rows_of(tree, boxes_)) {
    if (rows_ > kMostRows) leave_out_deepest_rows();
  }

  void write() {
    write_heading();
    write_legend();
    for (const SvgBox& box : boxes_) write_box(box);
    uint64_t baseline = hangs() ? kHeadingHeight - kMargin : kHeadingHeight + uint64_t{rows_} * kRowHeight;
    for (const Notice& notice : footnotes_) {
      baseline += kRowHeight;
      write_line(R"(<text x="{}" y="{}" fill="{}">{}</text>)", kMargin, baseline,
                 notice.is_warning ? kWarningText : kFaintText, fitted(notice.message, inner_width_));
    }
    write_line("</svg>");
  }

 private:
  // The last row becomes a band, so that what was cut off does not pass for self time.
  void leave_out_deepest_rows() {
    footnotes_.push_back({fmt::format("the deepest {} levels are not drawn; a page (.html) has them all",
                                      format_count(rows_ - kMostRows))});
    std::erase_if(boxes_, [&](const SvgBox& box) { return tree_[box.node].depth > kMostRows; });
    for (SvgBox& box : boxes_) box.slivers |= tree_[box.node].depth == kMostRows;
    rows_ = kMostRows + 1;
  }

  bool hangs() const { return rows_ > kMostUprightRows; }

  uint64_t top_of(uint32_t depth) const {
    const uint64_t rows_above = hangs() ? footnotes_.size() + depth : rows_ - 1 - depth;
    return kHeadingHeight + rows_above * kRowHeight;
  }

  template <typename... Args>
  void write_line(fmt::format_string<Args...> format, Args&&... args) {
    out_.print(format, std::forward<Args>(args)...);
    out_.write("\n");
  }

  std::string amount(const profile::Totals& sum) const {
    return event_.format(sum.period) + (sum.samples ? fmt::format(", {} samples", format_count(sum.samples)) : "");
  }

  void write_heading() {
    const uint64_t height = kHeadingHeight + (rows_ + footnotes_.size()) * kRowHeight + kMargin;
    write_line(R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" )"
               R"(font-family="DejaVu Sans Mono,Menlo,Consolas,monospace" font-size="{2}" fill="#1c2128">)",
               options_.width, height, kFontSize);
    write_line("<style>text{{pointer-events:none}}</style>");
    write_line(R"(<rect width="100%" height="100%" fill="#fff"/>)");
    write_line(R"(<text x="{}" y="24" font-size="{}" font-weight="bold">{}</text>)", kMargin, kTitleFontSize,
               fitted(options_.title, inner_width_ * kFontSize / kTitleFontSize));
    write_line(R"(<text x="{}" y="42" fill="{}">{}: {}</text>)", kMargin, kFaintText, xml_text(event_.name),
               amount(totals_[FlameTree::kRoot]));
  }

  // What the colours in the picture mean, from the right edge leftwards.
  std::vector<std::pair<std::string_view, std::string>> legend() const {
    if (options_.differential) return {{"less", change_colour(1, 0)}, {"more", change_colour(0, 1)}};
    std::set<CodeKind> kinds;
    bool has_waits = false;
    for (const SvgBox& box : boxes_) {
      if (box.slivers) continue;
      const Label& label = tree_.label_of(box.node);
      if (is_waiting(label))
        has_waits = true;
      else
        kinds.insert(label.kind);
    }
    kinds.erase(CodeKind::kThread);
    std::vector<std::pair<std::string_view, std::string>> entries;
    if (has_waits) entries.emplace_back(kWaitingName, waiting_colour());
    for (auto kind = kinds.rbegin(); kind != kinds.rend(); ++kind)
      entries.emplace_back(kind_name(*kind), kind_colour(*kind));
    return entries;
  }

  void write_legend() {
    constexpr int kSwatchAndGaps = 26, kSwatchAndGap = 14;
    double left = options_.width;
    for (const auto& [name, colour] : legend()) {
      left -= name.size() * kCharacterWidth + kSwatchAndGaps;
      write_line(
          R"(<rect x="{:.0f}" y="33" width="10" height="10" rx="2" fill="{}"/><text x="{:.0f}" y="42">{}</text>)", left,
          colour, left + kSwatchAndGap, name);
    }
  }

  void write_box(const SvgBox& box) {
    const uint64_t top = top_of(tree_[box.node].depth);
    if (box.slivers) {
      write_line(R"(<path d="M{:.1f} {}h{:.1f}v{}H{:.1f}z" fill="{}"><title>too {} to draw</title></path>)", box.left,
                 top, box.width, kRowHeight - 1, box.left, kSliversFill,
                 tree_[box.node].depth == kMostRows ? "deep" : "narrow");
      return;
    }
    const Label& label = tree_.label_of(box.node);
    const double drawn_width = box.width > kNarrowestBoxWithGap ? box.width - kGapBetweenBoxes : box.width;
    const double percent = 100.0 * totals_[box.node].period / totals_[FlameTree::kRoot].period;
    std::string colour = frame_colour(label), figures = amount(totals_[box.node]);
    if (options_.differential) {
      colour = change_colour(totals_before_[box.node].period, totals_[box.node].period);
      figures += ", was " + amount(totals_before_[box.node]);
    }
    out_.print(R"(<rect x="{:.1f}" y="{}" width="{:.1f}" height="{}" fill="{}"><title>{} ({:.2f}%, {})</title></rect>)",
               box.left, top, drawn_width, kRowHeight - 1, colour, xml_text(label.name), percent, figures);
    const std::string text = fitted(without_scopes(label.name, characters_in(box.width)), box.width);
    if (!text.empty())
      out_.print(R"(<text x="{:.1f}" y="{}">{}</text>)", box.left + kTextInset, top + kTextBaseline, text);
    out_.write("\n");
  }

  const FlameTree& tree_;
  const FlameOptions& options_;
  Output& out_;
  const profile::Event& event_;
  const std::vector<profile::Totals> totals_, totals_before_;
  const double inner_width_;
  std::vector<SvgBox> boxes_;
  std::vector<Notice> footnotes_;
  uint32_t rows_;
};

}  // namespace

void write_flame_svg(const profile::Profile& profile, const FlameTree& tree, const FlameOptions& options, Output& out) {
  SvgWriter(profile, tree, options, out).write();
}

}  // namespace sonde::flamegraph

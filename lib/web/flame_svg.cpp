#include <algorithm>
#include <set>

#include "palette.h"
#include "sonde/base/escape.h"
#include "sonde/base/text.h"
#include "sonde/web/flame_graph.h"

namespace sonde::web {
namespace {

constexpr int kMargin = 10, kRowHeight = 17, kHeadingHeight = 56;
constexpr double kCharacterWidth = 6.65;  // of an 11-pixel monospaced font
constexpr double kNarrowestBox = 0.3;

// XML, unlike HTML, also forbids these two characters.
std::string xml_text(std::string_view text) {
  std::string escaped = html_text(text);
  for (const std::string_view forbidden : {"\xef\xbf\xbe", "\xef\xbf\xbf"})
    for (size_t at = 0; (at = escaped.find(forbidden, at)) != std::string::npos;) escaped.replace(at, 3, "?");
  return escaped;
}

size_t characters_in(double width) { return std::max(0.0, width - 6) / kCharacterWidth; }

std::string fitted(std::string_view name, double width) {
  const size_t room = characters_in(width);
  if (room < 3) return "";
  const std::string text = printable(name);
  std::vector<size_t> starts;
  for (size_t at = 0; at < text.size(); ++at)
    if ((text[at] & 0xc0) != 0x80) starts.push_back(at);
  return xml_text(starts.size() <= room ? text : text.substr(0, starts[room - 1]) + "…");
}

struct SvgBox {
  uint32_t node;
  double left, width;
  bool slivers = false;  // a run of siblings too narrow to draw, which must not pass for self time
};

std::vector<SvgBox> lay_out(const digest::FlameTree& tree, const std::vector<digest::Totals>& totals, double width) {
  const double scale = width / std::max<uint64_t>(totals[0].period, 1);
  std::vector<SvgBox> boxes;
  std::vector<double> next_left = {kMargin};  // by depth
  for (uint32_t id = 0; id < tree.size();) {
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
  std::erase_if(boxes, [](const SvgBox& box) { return box.slivers && box.width < 1; });
  return boxes;
}

// A recording from another machine can lack hundreds of objects.
std::vector<perfdata::Notice> footnotes(std::vector<perfdata::Notice> notices) {
  constexpr size_t kMostFootnotes = 6;
  std::stable_partition(notices.begin(), notices.end(),
                        [](const perfdata::Notice& notice) { return notice.is_warning; });
  if (notices.size() <= kMostFootnotes + 1) return notices;
  notices[kMostFootnotes].message = fmt::format("and {} more", notices.size() - kMostFootnotes);
  notices.resize(kMostFootnotes + 1);
  return notices;
}

void write_legend(const std::set<digest::CodeKind>& kinds, double right, Output& out) {
  for (auto kind = kinds.rbegin(); kind != kinds.rend(); ++kind) {
    const std::string_view name = digest::kind_name(*kind);
    right -= name.size() * kCharacterWidth + 26;
    out.print(R"(<rect x="{:.0f}" y="33" width="10" height="10" rx="2" fill="{}"/><text x="{:.0f}" y="42">{}</text>)"
              "\n",
              right, kind_colour(*kind), right + 14, name);
  }
}

}  // namespace

void write_flame_svg(const digest::Digest& digest, const digest::FlameTree& tree, const FlameOptions& options,
                     Output& out) {
  const digest::Event& event = digest.events[options.event];
  const std::vector<digest::Totals> totals = tree.totals(digest, options.event);
  const double inner_width = options.width - 2 * kMargin;
  const std::vector<SvgBox> boxes = lay_out(tree, totals, inner_width);
  uint32_t rows = 1;
  std::set<digest::CodeKind> kinds;
  for (const SvgBox& box : boxes) {
    rows = std::max(rows, tree[box.node].depth + 1);
    if (!box.slivers && tree.label_of(box.node).kind != digest::CodeKind::kThread)
      kinds.insert(tree.label_of(box.node).kind);
  }
  const auto amount = [&](const digest::Totals& sum) {
    return event.format(sum.period) + (sum.samples ? fmt::format(", {} samples", format_count(sum.samples)) : "");
  };

  const std::vector<perfdata::Notice> notices = footnotes(digest.notices);
  const uint64_t bottom = kHeadingHeight + uint64_t{rows} * kRowHeight;
  const uint64_t height = bottom + notices.size() * kRowHeight + kMargin;
  out.print(R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" )"
            R"(font-family="DejaVu Sans Mono,Menlo,Consolas,monospace" font-size="11" fill="#1c2128">)"
            "\n<style>text{{pointer-events:none}}</style>\n"
            R"(<rect width="100%" height="100%" fill="#fff"/>)"
            "\n",
            options.width, height);
  out.print(R"(<text x="{}" y="24" font-size="15" font-weight="bold">{}</text>)"
            "\n",
            kMargin, fitted(options.title, inner_width * 11 / 15));
  out.print(R"(<text x="{}" y="42" fill="#57606a">{}: {}</text>)"
            "\n",
            kMargin, xml_text(event.name), amount(totals[0]));
  write_legend(kinds, options.width, out);
  for (const SvgBox& box : boxes) {
    const digest::Label& label = tree.label_of(box.node);
    const uint64_t top = bottom - uint64_t{tree[box.node].depth + 1} * kRowHeight;
    if (box.slivers) {
      out.print(R"(<path d="M{:.1f} {}h{:.1f}v{}H{:.1f}z" fill="#f1e7da"><title>too narrow to draw</title></path>)"
                "\n",
                box.left, top, box.width, kRowHeight - 1, box.left);
      continue;
    }
    out.print(R"(<rect x="{:.1f}" y="{}" width="{:.1f}" height="{}" fill="{}"><title>{} ({:.2f}%, {})</title></rect>)",
              box.left, top, box.width > 3 ? box.width - 0.6 : box.width, kRowHeight - 1, frame_colour(label),
              xml_text(label.name), 100.0 * totals[box.node].period / totals[0].period, amount(totals[box.node]));
    if (const std::string text = fitted(digest::without_scopes(label.name, characters_in(box.width)), box.width);
        !text.empty())
      out.print(R"(<text x="{:.1f}" y="{}">{}</text>)", box.left + 3, top + 12, text);
    out.write("\n");
  }
  uint64_t line = bottom;
  for (const perfdata::Notice& notice : notices)
    out.print(R"(<text x="{}" y="{}" fill="{}">{}</text>)"
              "\n",
              kMargin, line += kRowHeight, notice.is_warning ? "#9a5700" : "#57606a",
              fitted(notice.message, inner_width));
  out.write("</svg>\n");
}

}  // namespace sonde::web

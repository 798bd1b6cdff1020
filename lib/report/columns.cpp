#include "sonde/report/columns.h"

#include <algorithm>
#include <mutex>

#include "call_graph.h"
#include "sonde/base/append.h"
#include "sonde/base/escape.h"
#include "sonde/base/parallel.h"

namespace sonde::report {
namespace {

using profile::Figure;
using profile::SortKey;

constexpr size_t kShareWidth = 8, kTimeWidth = 9, kCountWidth = 12, kThreadHeadingWidth = 15;

// "0x0000000000001a2b", or for 0 sixteen zeros, as C's %#.16x has it. Half of a report's rows may be these.
void append_address(uint64_t address, std::string& out) {
  constexpr size_t kDigits = 16;
  if (address) out += "0x";
  append_number(out, address, {.width = kDigits, .fill = '0', .base = 16});
}

bool is_count(Figure figure) { return figure == Figure::kSamples || figure == Figure::kPeriod; }

bool has_time(Figure figure, const ReportStyle& style) {
  return style.show_times && (figure == Figure::kSelf || figure == Figure::kChildren);
}

// What follows a share, in its column.
std::string time_suffix(std::string_view time) { return fmt::format("{:>{}}", time, kTimeWidth); }

std::string_view figure_heading(Figure figure, bool children) {
  constexpr std::string_view kHeadings[] = {"Overhead", "Children", "Samples",
                                            "Period",   "sys",      "usr"};  // as in the enum
  return figure == Figure::kSelf && children ? "Self" : kHeadings[static_cast<size_t>(figure)];
}

}  // namespace

std::span<const std::string> names_in_filter(const replay::Filter& filter, SortKey key) {
  if (key == SortKey::kComm) return filter.comms;
  if (key == SortKey::kObject) return filter.objects;
  if (key == SortKey::kSymbol) return filter.symbols;
  return {};
}

std::vector<SortKey> keys_to_elide(const std::vector<SortKey>& keys, const replay::Filter& filter) {
  std::vector<SortKey> elided = keys;
  std::erase_if(elided, [&](SortKey key) { return names_in_filter(filter, key).size() != 1; });
  if (elided.size() == keys.size()) elided.clear();
  return elided;
}

std::vector<profile::Field> usual_figures(const ReportStyle& style, bool children) {
  std::vector<profile::Field> figures;
  if (children) figures.emplace_back(Figure::kChildren);
  figures.emplace_back(Figure::kSelf);
  if (style.show_modes) {
    figures.emplace_back(Figure::kInKernel);
    figures.emplace_back(Figure::kInUser);
  }
  if (style.show_samples) figures.emplace_back(Figure::kSamples);
  if (style.show_period) figures.emplace_back(Figure::kPeriod);
  return figures;
}

Columns::Columns(const profile::Histogram& histogram, const ReportStyle& style) : histogram_(histogram), style_(style) {
  const std::vector<SortKey>& keys = histogram.options().keys;
  std::vector<profile::Field> fields = style.columns;
  if (fields.empty()) {
    fields = usual_figures(style, histogram.options().children);
    fields.insert(fields.end(), keys.begin(), keys.end());
  }
  const bool has_children = std::ranges::count(fields, profile::Field(Figure::kChildren)) > 0;
  for (const profile::Field& field : fields) {
    if (const Figure* figure = std::get_if<Figure>(&field)) {
      columns_.push_back(
          {field, std::string(figure_heading(*figure, has_children)), is_count(*figure) ? kCountWidth : kShareWidth});
      if (has_time(*figure, style)) {
        columns_.back().heading += time_suffix("Time");
        columns_.back().width += kTimeWidth;
      }
      continue;
    }
    const SortKey key = std::get<SortKey>(field);
    if (std::ranges::count(style.elided, key) > 0) continue;
    std::string heading(profile::sort_key_heading(key));
    // The colons line up.
    if (heading.ends_with(":Command")) heading = fmt::format("{:>{}}", heading, kThreadHeadingWidth);
    columns_.push_back(
        {field, heading, heading.size(), static_cast<size_t>(std::ranges::find(keys, key) - keys.begin())});
  }
  widen();
  for (size_t index = 0; index < std::min(columns_.size(), style.widths.size()); ++index)
    if (style.widths[index] != 0) columns_[index].width = style.widths[index];
}

void Columns::widen() {
  std::mutex mutex;
  parallel_runs(histogram_.rows().size(), [&](size_t begin, size_t end) {
    std::string cell;
    for (Column& column : columns_) {
      if (column.is_figure()) continue;
      size_t width = 0;
      for (size_t row = begin; row < end; ++row) {
        cell.clear();
        append_key(histogram_.rows()[row], column.key_index, cell);
        width = std::max(width, cell.size());
      }
      const std::lock_guard lock(mutex);
      column.width = std::max(column.width, width);
    }
  });
}

std::string Columns::padded_heading(const Column& column) const {
  if (column.is_figure()) return fmt::format("{:>{}}", column.heading, column.width);
  return fmt::format("{:<{}}", column.heading.substr(0, column.width), column.width);
}

void Columns::append(const profile::Row& row, const Column& column, std::string& out) const {
  if (column.is_figure()) return append_figure(row, column, out);
  const size_t start = out.size();
  append_key(row, column.key_index, out);
  if (out.size() <= start + column.width) return;
  // Not within a character.
  constexpr uint8_t kLeadBits = 0xc0, kContinuation = 0x80;
  size_t end = start + column.width;
  while (end > start && (out[end] & kLeadBits) == kContinuation) --end;
  out.resize(end);
}

void Columns::append_figure(const profile::Row& row, const Column& column, std::string& out) const {
  const Figure figure = std::get<Figure>(column.field);
  const double percent = is_count(figure) ? 0 : percent_of(row.figure(figure), histogram_.total().period);
  std::string text = is_count(figure) ? std::to_string(row.figure(figure)) : fmt::format("{:.2f}%", percent);
  if (has_time(figure, style_))
    text += time_suffix(histogram_.profile().events()[histogram_.options().event].format(row.figure(figure)));
  const std::string padded = style_.separator.empty() ? fmt::format("{:>{}}", text, column.width)
                                                      : fmt::format(" {:<{}}", text, column.width - 1);
  out += coloured_percent(padded, percent, style_.colour);
}

void Columns::append_key(const profile::Row& row, size_t key_index, std::string& out) const {
  const size_t start = out.size();
  if (histogram_.options().keys[key_index] == SortKey::kSymbol) {
    const replay::Frame& frame = histogram_.profile().frames()[row.frame];
    const replay::Function& function = histogram_.profile().frames().function(frame.function);
    out += function.mark(frame.kernel);
    if (function.resolved())
      append_label(function, out);
    else
      append_address(function.unnamed_offset, out);
  } else {
    append_printable(out, row.cells[key_index]);
  }
  // As in perf, the separator never appears inside a field.
  if (!style_.separator.empty()) std::replace(out.begin() + start, out.end(), style_.separator[0], '.');
}

}  // namespace sonde::report

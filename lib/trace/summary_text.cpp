// A summary as perf's table, or as JSON.
#include <algorithm>

#include "sonde/base/escape.h"
#include "sonde/base/text.h"
#include "sonde/trace/summary.h"
#include "value_names.h"

namespace sonde::trace {
namespace {

constexpr uint64_t kLeast = 0, kMedian = 50, kTail = 99, kMost = 100;

using NamedFigures = std::pair<std::string, CallFigures>;

// The longest first. A call of 32-bit programs goes with the one of its name.
std::vector<NamedFigures> rows_of(const ThreadCalls& thread, const CallTable& table) {
  std::map<std::string, CallFigures> by_name;
  for (const auto& [id, figures] : thread.calls) by_name[table.name(id)].add(figures);
  std::vector<NamedFigures> rows(by_name.begin(), by_name.end());
  std::ranges::stable_sort(rows, std::greater(), [](const NamedFigures& row) { return row.second.total(); });
  return rows;
}

template <typename Nanos>
double millis(Nanos nanos) {
  return static_cast<double>(nanos) / kNanosPerMilli;
}

void print_heading(const ThreadCalls& thread, uint64_t all_calls, const SummaryStyle& style, Output& out) {
  const uint64_t calls = thread.call_count();
  const std::string who = thread.tid ? std::to_string(thread.tid) : fmt::format("{} threads", thread.thread_count);
  out.print(" {} ({}), {} {}, {:.1f}%\n\n", printable(thread.comm), who, style.follows_perf ? 2 * calls : calls,
            style.follows_perf ? "events" : "calls",
            100.0 * static_cast<double>(calls) / static_cast<double>(all_calls));
  const auto line = [&](std::string_view perfs, std::string_view own) {
    out.print("{}{}\n", perfs, style.follows_perf ? "" : own);
  };
  line("   syscall            calls  errors  total       min       avg       max       stddev", "    median       p99");
  line("                                     (msec)    (msec)    (msec)    (msec)        (%)", "     (msec)    (msec)");
  line("   --------------- --------  ------ -------- --------- --------- ---------     ------", " --------- ---------");
}

void print_row(const NamedFigures& row, const SummaryStyle& style, Output& out) {
  const auto& [name, figures] = row;
  out.print("   {:<15} {:8} {:6} {:9.3f} {:9.3f} {:9.3f} {:9.3f} {:9.2f}%", name, figures.calls(), figures.failures(),
            millis(figures.total()), millis(figures.percentile(kLeast)), millis(figures.mean()),
            millis(figures.percentile(kMost)), 100 * figures.relative_error());
  if (!style.follows_perf)
    out.print(" {:9.3f} {:9.3f}", millis(figures.percentile(kMedian)), millis(figures.percentile(kTail)));
  out.write("\n");
  if (!style.lists_errors) return;
  for (const auto& [error, count] : figures.errors()) out.print("\t\t\t\t{}: {}\n", errno_name(error), count);
}

void write_row(const NamedFigures& row, JsonWriter& json) {
  const auto& [name, figures] = row;
  json.begin_object().field("name", name).field("calls", figures.calls()).field("errors", figures.failures());
  json.key("errnos").begin_object();
  for (const auto& [error, count] : figures.errors()) json.field(errno_name(error), count);
  json.end_object().field("total_ns", figures.total());
  json.field("min_ns", figures.percentile(kLeast)).field("median_ns", figures.percentile(kMedian));
  json.field("p99_ns", figures.percentile(kTail)).field("max_ns", figures.percentile(kMost)).end_object();
}

}  // namespace

void print_summary(const Summary& summary, const CallTable& table, const SummaryStyle& style, Output& out) {
  const std::vector<ThreadCalls> threads = summary.threads(style.as_one);
  uint64_t all_calls = 0;
  for (const ThreadCalls& thread : threads) all_calls += thread.call_count();
  out.write("\n Summary of events:\n\n");
  for (const ThreadCalls& thread : threads) {
    print_heading(thread, all_calls, style, out);
    for (const NamedFigures& row : rows_of(thread, table)) print_row(row, style, out);
    out.write("\n\n");
  }
}

void write_summary(const Summary& summary, const CallTable& table, const SummaryStyle& style, JsonWriter& json) {
  json.key("threads").begin_array();
  for (const ThreadCalls& thread : summary.threads(style.as_one)) {
    json.begin_object().field("comm", thread.comm).field("pid", thread.pid).field("tid", thread.tid);
    json.field("thread_count", thread.thread_count).key("calls").begin_array();
    for (const NamedFigures& row : rows_of(thread, table)) write_row(row, json);
    json.end_array().end_object();
  }
  json.end_array();
}

}  // namespace sonde::trace

// Writes a Trace as a page or as text. Perfetto's form is that library's.
#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "sonde/base/output.h"
#include "sonde/timeline/trace.h"

namespace sonde::timeline {

enum class TraceFormat { kHtml, kText, kPerfetto };

// By the file's extension.
std::optional<TraceFormat> format_for_path(std::string_view path);

// `title` is for a format that shows one.
using TraceWriter = std::function<Status(Trace& trace, std::string_view title, Output& out)>;

// ftrace's text, one line for each event.
class TextWriter {
 public:
  using Sink = std::function<void(std::string_view)>;

  TextWriter(Trace& trace, Sink sink);
  void add(const Event& event);
  void flush();

 private:
  // The same few threads switch and wake each other over and over, so recent payloads are remembered as text.
  struct Printed {
    const EventType* type = nullptr;
    std::string_view payload;
    std::string text;
  };
  static constexpr size_t kPrintedSlots = 2048;

  const std::string& line_end(const Event& event);

  std::vector<Printed> printed_{kPrintedSlots};
  Trace& trace_;
  Sink sink_;
  std::string text_, payload_;
};

Status write_html(Trace& trace, std::string_view title, Output& out);
void write_text(Trace& trace, Output& out);

// What the last pass over the trace found missing, after the trace's own warnings.
std::vector<Notice> shortcomings(const Trace& trace);

}  // namespace sonde::timeline

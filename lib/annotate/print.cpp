#include "sonde/annotate/annotation.h"
#include "sonde/base/escape.h"

namespace sonde::annotate {
namespace {

constexpr std::string_view kHotColour = "\x1b[31m", kWarmColour = "\x1b[32m", kSourceColour = "\x1b[36m";

std::string_view heat_colour(double percent) {
  if (percent >= kHotPercent) return kHotColour;
  return percent >= kWarmPercent ? kWarmColour : "";
}

std::string painted(std::string_view colour, const std::string& text, const PrintOptions& options) {
  return options.colour && !colour.empty() ? fmt::format("{}{}\x1b[m", colour, text) : text;
}

void print_line(const Annotation& annotation, const Line& line, const PrintOptions& options, Output& out) {
  const double percent = annotation.percent(line);
  const auto figure = [&](auto value) { return line.weight.period ? fmt::format("{}", value) : ""; };
  out.write(painted(heat_colour(percent), fmt::format("{:>8}", figure(fmt::format("{:.2f}%", percent))), options));
  if (options.samples) out.print(" {:>9}", figure(line.weight.samples));
  if (options.periods) out.print(" {:>14}", figure(line.weight.period));
  if (line.is_source)
    out.print("  {}\n", painted(kSourceColour,
                                printable(line.text.empty() ? line.place : line.place + "  " + line.text), options));
  else
    out.print("  {:>10}:  {}\n", line.place, printable(line.text));
}

void print_hot_lines_as_perf(const Annotation& annotation, const PrintOptions& options, Output& out) {
  constexpr size_t kRuleWidth = 46;
  out.print("\nSorted summary for file {}\n{}\n\n", printable(annotation.object_path), std::string(kRuleWidth, '-'));
  for (const Line& line : annotation.hot_lines)
    if (const double percent = annotation.percent(line); percent > kWarmPercent)
      out.print("{}\n",
                painted(heat_colour(percent), fmt::format(" {:7.2f} {}", percent, printable(line.place)), options));
}

// One figure for each instruction, as in perf: the period or the samples where either is asked for.
void print_as_perf(const Annotation& annotation, const PrintOptions& options, Output& out) {
  if (options.hot_lines) print_hot_lines_as_perf(annotation, options, out);
  const size_t width = options.periods ? 12 : 8;
  const std::string_view unless_periods = options.samples ? " Samples" : " Percent";
  const std::string heading = fmt::format(
      "{:<{}} |\tSource code & Disassembly of {} for {} ({} samples, percent: {} {})",
      options.periods ? " Period" : unless_periods, width, printable(annotation.object), printable(annotation.event),
      annotation.total.samples, annotation.percent_type.is_global ? "global" : "local",
      annotation.percent_type.by_samples ? "hits" : "period");
  out.print("{}\n{}\n", heading, std::string(heading.size(), '-'));
  const auto print_text = [&](std::string_view number, const std::string& text) {
    out.print("{:{}} : {:<4} {}\n", "", width, number, printable(text));
  };
  if (!annotation.listing.empty())
    print_text("", fmt::format("{:016x} <{}>:", annotation.listing.front().address, annotation.function));
  for (const Line& line : annotation.listing) {
    if (line.is_source) {
      print_text(std::string_view(line.place).substr(line.place.rfind(':') + 1), line.text);
      continue;
    }
    std::string figure = fmt::format("{:.2f}", annotation.percent(line));
    if (options.samples || options.periods)
      figure = std::to_string(options.periods ? line.weight.period : line.weight.samples);
    figure = painted(heat_colour(annotation.percent(line)), fmt::format("{:>{}}", figure, width), options);
    out.print("{} :   {}:   {}\n", figure, line.place, printable(line.text));
  }
}

}  // namespace

void print_annotation(const Annotation& annotation, const PrintOptions& options, Output& out) {
  if (options.as_perf) return print_as_perf(annotation, options, out);
  out.print("# {}\n", printable(annotation.function + annotation.figures()));
  for (const std::string& note : annotation.notes) out.print("# {}\n", printable(note));
  const auto print_heading = [&](std::string_view what) {
    out.print("#\n#Percent{}{}  {}\n", options.samples ? "   Samples" : "", options.periods ? "         Period" : "",
              what);
  };
  if (!annotation.hot_lines.empty()) print_heading("Hottest source lines");
  for (const Line& line : annotation.hot_lines)
    if (annotation.percent(line) >= kWarmPercent) print_line(annotation, line, options, out);
  print_heading("Listing");
  for (const Line& line : annotation.listing) print_line(annotation, line, options, out);
  out.write("\n");
}

}  // namespace sonde::annotate

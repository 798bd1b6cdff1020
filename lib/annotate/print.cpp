#include "sonde/annotate/annotation.h"
#include "sonde/base/escape.h"

namespace sonde::annotate {
namespace {

constexpr std::string_view kHotColour = "\x1b[31m", kWarmColour = "\x1b[32m", kSourceColour = "\x1b[36m";

std::string_view heat_colour(double percent) {
  if (percent >= kHotPercent) return kHotColour;
  return percent >= kWarmPercent ? kWarmColour : "";
}

void print_line(const Annotation& annotation, const Line& line, const PrintOptions& options, Output& out) {
  const double percent = annotation.percent(line);
  const auto painted = [&](std::string_view colour, const std::string& text) {
    return options.colour && !colour.empty() ? fmt::format("{}{}\x1b[m", colour, text) : text;
  };
  const auto figure = [&](auto value) { return line.weight.period ? fmt::format("{}", value) : ""; };
  out.write(painted(heat_colour(percent), fmt::format("{:>8}", figure(fmt::format("{:.2f}%", percent)))));
  if (options.samples) out.print(" {:>9}", figure(line.weight.samples));
  if (options.periods) out.print(" {:>14}", figure(line.weight.period));
  if (line.is_source)
    out.print("  {}\n",
              painted(kSourceColour, printable(line.text.empty() ? line.place : line.place + "  " + line.text)));
  else
    out.print("  {:>10}:  {}\n", line.place, printable(line.text));
}

}  // namespace

void print_annotation(const Annotation& annotation, const PrintOptions& options, Output& out) {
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

// One function's instructions and source lines, each with the samples that fell on it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sonde/base/output.h"
#include "sonde/profile/profile.h"
#include "sonde/replay/filter.h"

namespace sonde::annotate {

// The shares from which perf shows a line in red, and in green.
constexpr double kHotPercent = 5, kWarmPercent = 0.5;

// What an instruction's share is of.
struct PercentType {
  bool is_global = false;  // all of the event, and not the function
  bool by_samples = false;

  // perf's "local-period", "global-hits" and so on.
  static Result<PercentType> parse(std::string_view text);
};

struct AnnotationOptions {
  bool source = true;
  bool intel_syntax = false;
  bool raw_bytes = false;
  std::vector<std::string> source_directories;
  std::string source_prefix;  // in place of the first `stripped_folders` of a source file's path
  size_t stripped_folders = 0;
  PercentType percent_type;
  bool full_paths = false;
};

struct Line {
  bool is_source = false;
  profile::Totals weight;
  std::string place;             // "main.c:12", or the address in hex
  std::string text;              // not escaped
  uint64_t address = 0;          // of the instruction, or of the first one under a source line
  std::optional<uint64_t> jump;  // where it leads, if that is inside this function
};

struct Annotation {
  std::string function, object, event;
  profile::Totals total, event_total;
  // In the order of addresses. A source line comes before each run of its instructions, with that run's weight.
  std::vector<Line> listing;
  std::vector<Line> hot_lines;  // source lines with all of their weight, heaviest first
  std::vector<std::string> notes;

  std::string object_path;
  PercentType percent_type;

  double percent(const Line& line) const;
  // What follows the function's name in a heading: " in truth: 4,800 samples, 60.00% of cpu-clock".
  std::string figures() const;
};

// The profile must keep leaf addresses. An inlined function gives the function that it is in.
Result<Annotation> annotate(const profile::Profile& profile, uint32_t event, const replay::Filter& threads,
                            const replay::Function& function, const AnnotationOptions& options);

struct SampledFunction {
  replay::FunctionId id;
  uint64_t period;
};
// Those that pass the filter, heaviest first.
std::vector<SampledFunction> sampled_functions(const profile::Profile& profile, uint32_t event,
                                               const replay::Filter& filter);

struct PrintOptions {
  bool colour = false, samples = false, periods = false;
  bool as_perf = false;
  bool hot_lines = false;  // in perf's layout; sonde's always has them
};
void print_annotation(const Annotation& annotation, const PrintOptions& options, Output& out);

}  // namespace sonde::annotate

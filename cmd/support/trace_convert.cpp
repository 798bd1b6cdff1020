#include "support/trace_convert.h"

#include "sonde/base/input_folder.h"
#include "sonde/perfetto/trace_writer.h"
#include "sonde/replay/shortcomings.h"
#include "sonde/timeline/converter.h"
#include "sonde/timeline/stack_samples.h"

namespace sonde::cmd {
namespace {

Status convert_input(const std::string& path, const InputOptions& options, timeline::Converter& converter,
                     const Console& console) {
  std::shared_ptr<replay::Recording> recording;
  std::string name = path;
  if (is_recording_in_parts(path)) {
    recording = SONDE_TRY(options.open(path));
  } else {
    Input input = SONDE_TRY(open_input(path, Readable::kAnything));
    if (!timeline::is_for_recording_reader(input)) return converter.add_trace(std::move(input));
    name = input.name;
    recording = SONDE_TRY(options.open(std::move(input)));
  }
  Status added = converter.add_recording(recording, name, options.wants_inlined(*recording));
  replay::print_notices(console, replay::shortcomings(*recording));
  return added;
}

}  // namespace

timeline::TraceWriter trace_writer(timeline::TraceFormat format) {
  if (format == timeline::TraceFormat::kHtml) return timeline::write_html;
  const auto write = format == timeline::TraceFormat::kText ? timeline::write_text : perfetto::write_trace;
  return [write](timeline::Trace& trace, std::string_view /*title*/, Output& out) {
    write(trace, out);
    return Status();
  };
}

std::unique_ptr<timeline::SampleSink> sample_sink(timeline::TraceFormat format) {
  if (format == timeline::TraceFormat::kHtml) return std::make_unique<timeline::StackSamples>();
  if (format == timeline::TraceFormat::kPerfetto) return std::make_unique<perfetto::SampleWriter>();
  return nullptr;
}

Status convert_trace(timeline::TraceFormat format, const std::vector<std::string>& inputs, const std::string& output,
                     const InputOptions& options, const Console& console) {
  for (const std::string& input : inputs)
    if (is_same_file(input, output))
      return usage_error("{} is both an input and the output", input).with_hint("choose another name with -o");
  const std::unique_ptr<timeline::SampleSink> samples = sample_sink(format);
  InputOptions at_all_times = options;
  at_all_times.time_ranges.clear();
  timeline::Converter converter({.write = trace_writer(format),
                                 .samples = samples.get(),
                                 .filter = options.replay.filter,
                                 .time_ranges = options.time_ranges},
                                SONDE_TRY(ReplacedFile::open(output)));
  for (const std::string& input : inputs) SONDE_TRY(convert_input(input, at_all_times, converter, console));
  return converter.finish(inputs.size() == 1 ? base_name(inputs[0]) : base_name(output), console);
}

}  // namespace sonde::cmd

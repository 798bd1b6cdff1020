#include <algorithm>

#include "sonde/digest/folded.h"
#include "sonde/formats/formats.h"
#include "support/command.h"
#include "support/digest_input.h"
#include "support/trace_convert.h"

namespace sonde::cmd {
namespace {

constexpr std::string_view kConvertFormats = "folded, pprof, speedscope, firefox, perfetto, timeline, text";

class Convert : public Command {
 public:
  void declare(OptionTable& options) override {
    options.value({0, "to", "FORMAT", std::string(kConvertFormats)}, [this](std::string_view name) -> Status {
      std::vector<std::string> names;
      for (const std::string_view each : split(kConvertFormats, ',')) names.emplace_back(trim(each));
      format_ = name;
      if (std::count(names.begin(), names.end(), name)) return {};
      return fail("there is no format '{}'", name).with_hint(suggest(name, names, "choose from " + join(names, ", ")));
    });
    options.text({'o', "output", "FILE", "where to write; a .gz name compresses (default: standard output)"}, output_);
    options.text({'e', "event", "EVENT", "only this event"}, event_);
    options.value({0, "weight", "WHAT", "for folded: period (the default) or samples"},
                  [this](std::string_view text) -> Status {
                    if (text != "period" && text != "samples") return fail("'{}' is neither period nor samples", text);
                    weight_ = text == "period" ? digest::Weight::kPeriod : digest::Weight::kSamples;
                    return {};
                  });
    input_.declare(options);
  }

  Result<int> run(Invocation& invocation) override {
    SONDE_TRY(invocation.refuse_operands());
    Console& console = invocation.console;
    if (format_.empty())
      return usage_error("name a format with --to").with_hint(fmt::format("choose from {}", kConvertFormats));
    if (weight_ && format_ != "folded") return usage_error("--weight is for --to folded");
    if (output_ == "-" && console.out_is_terminal() && format_ != "folded" && format_ != "text")
      return usage_error("--to {} is not for reading on a terminal", format_).with_hint("name a file with -o");
    const std::vector<std::string> paths = input_.chosen_paths();
    SONDE_TRY(check_result_path(output_, paths));
    const std::optional<timeline::TraceFormat> trace = trace_format();
    if (trace && !event_.empty()) return usage_error("--to {} keeps every event, so -e does not apply", format_);
    SONDE_TRY(trace ? convert_trace(*trace, paths, output_, input_.options, console) : convert_profile(paths, console));
    return 0;
  }

 private:
  std::optional<timeline::TraceFormat> trace_format() const {
    if (format_ == "perfetto") return timeline::TraceFormat::kPerfetto;
    if (format_ == "timeline") return timeline::TraceFormat::kHtml;
    if (format_ == "text") return timeline::TraceFormat::kText;
    return std::nullopt;
  }

  Status convert_profile(const std::vector<std::string>& paths, Console& console) {
    const bool pprof = format_ == "pprof", compressed = pprof || output_.ends_with(".gz");
    if (pprof) input_.options.inlined = input_.options.inlined.value_or(true);
    const profile::ProfileOptions keep{.leaf_addresses = pprof,
                                       .stack_addresses = pprof,
                                       .threads = format_ != "folded",
                                       .timeline = format_ == "speedscope" || format_ == "firefox"};
    digest::Digest digest = SONDE_TRY(input_.load(paths, keep, console));
    if (!event_.empty()) digest.keep_only(SONDE_TRY(digest.find_event(event_)));
    SONDE_TRY(explain_limits(digest, console));
    return write_result(output_, console, [&](Output& out) {
      Output plain;
      write(digest, compressed ? plain : out);
      return compressed ? formats::write_gzip(plain.buffer(), out) : Status();
    });
  }

  Status explain_limits(const digest::Digest& digest, const Console& console) const {
    if (weight_ == digest::Weight::kSamples && !digest.totals()[0].samples)
      return usage_error("folded text has weights, but no counts of samples").with_hint("drop --weight");
    if (format_ == "folded" && digest.events.size() > 1)
      console.warn(fmt::format("folded stacks hold one event, so only {} of {} is written", digest.events[0].name,
                               digest.events.size()),
                   "choose the event with -e");
    if (format_ == "speedscope" && digest.moments.size() > formats::kMostSpeedscopeMoments)
      console.note("there are too many samples for speedscope's Time Order view, so equal stacks are merged");
    return {};
  }

  void write(const digest::Digest& digest, Output& out) const {
    const std::string producer = fmt::format("sonde {}", version());
    if (format_ == "folded") digest::write_folded(digest, 0, weight_.value_or(digest::Weight::kPeriod), out);
    if (format_ == "pprof") formats::write_pprof(digest, producer, out);
    if (format_ == "speedscope") formats::write_speedscope(digest, producer, out);
    if (format_ == "firefox") formats::write_firefox(digest, producer, out);
  }

  DigestInput input_;
  std::string format_, output_ = "-", event_;
  std::optional<digest::Weight> weight_;
};

}  // namespace

CommandInfo convert_command() {
  return {"convert", "Write a recording or a trace in another tool's format",
          "[OPTIONS] [-i FILE]... --to FORMAT [-o OUT]", create<Convert>};
}

}  // namespace sonde::cmd

#include <optional>
#include <variant>

#include "sonde/base/output_name.h"
#include "sonde/base/text.h"
#include "sonde/export/export.h"
#include "support/command.h"
#include "support/profile_input.h"
#include "support/trace_convert.h"

namespace sonde::cmd {
namespace {

struct ConvertFormat {
  std::string_view name;
  std::variant<exporters::Format, timeline::TraceFormat> format;
  std::string_view extensions;  // that fit it
  bool is_readable = false;     // by a person, on a terminal
};

constexpr ConvertFormat kConvertFormats[] = {
    {"folded", exporters::Format::kFolded, ".folded .collapsed .txt .gz", true},
    {"pprof", exporters::Format::kPprof, ".pb.gz .pb .pprof .gz"},
    {"speedscope", exporters::Format::kSpeedscope, ".json .gz"},
    {"firefox", exporters::Format::kFirefox, ".json .gz"},
    {"perfetto", timeline::TraceFormat::kPerfetto, ".pftrace .perfetto-trace .pb"},
    {"timeline", timeline::TraceFormat::kHtml, ".html .htm"},
    {"text", timeline::TraceFormat::kText, ".txt", true},
};

std::vector<std::string> convert_format_names() {
  std::vector<std::string> names;
  for (const ConvertFormat& format : kConvertFormats) names.emplace_back(format.name);
  return names;
}

Result<const ConvertFormat*> parse_convert_format(std::string_view name) {
  for (const ConvertFormat& format : kConvertFormats)
    if (format.name == name) return &format;
  const std::vector<std::string> names = convert_format_names();
  return fail("there is no format '{}'", name).with_hint(suggest(name, names, "choose from " + join(names, ", ")));
}

Result<exporters::Weight> parse_folded_weight(std::string_view text) {
  if (text == "period") return exporters::Weight::kPeriod;
  if (text == "samples") return exporters::Weight::kSamples;
  return fail("'{}' is neither period nor samples", text);
}

class Convert : public Command {
 public:
  void declare(OptionTable& options) override {
    options.parsed({0, "to", "FORMAT", join(convert_format_names(), ", ")}, to_, parse_convert_format);
    options.text({'o', "output", "FILE", "where to write; a .gz name compresses (default: standard output)"}, output_);
    options.list({'e', "event", "EVENT", "only this event; may be repeated"}, input_.events);
    options.parsed({0, "weight", "WHAT", "for folded: period (the default) or samples"}, weight_, parse_folded_weight);
    options.flag({0, "kinds", "", "for folded: end frames in _[k], _[i], _[j] or _[0], by their kind"}, marks_kinds_);
    input_.declare(options);
  }

  Result<int> run(Invocation& invocation) override {
    SONDE_TRY(invocation.refuse_operands());
    Console& console = invocation.console;
    if (!to_)
      return usage_error("name a format with --to").with_hint("choose from " + join(convert_format_names(), ", "));
    if (weight_ && to_->name != "folded") return usage_error("--weight is for --to folded");
    if (marks_kinds_ && to_->name != "folded") return usage_error("--kinds is for --to folded");
    if (output_ == "-" && console.out_is_terminal() && !to_->is_readable)
      return usage_error("--to {} is not for reading on a terminal", to_->name).with_hint("name a file with -o");
    SONDE_TRY(check_extension(output_, fmt::format("the format '{}'", to_->name), to_->extensions));
    const std::vector<std::string> paths = SONDE_TRY(chosen_inputs(input_.options.paths, console));
    SONDE_TRY(check_result_path(output_, paths));
    if (const auto* trace = std::get_if<timeline::TraceFormat>(&to_->format)) {
      if (!input_.events.empty()) return usage_error("--to {} keeps every event, so -e does not apply", to_->name);
      for (const std::string& path : paths) {
        SONDE_TRY(refuse_agent_folder(path));
        SONDE_TRY(input_.options.refuse_selection(path));
      }
      SONDE_TRY(convert_trace(*trace, paths, output_, input_.options, console));
    } else {
      SONDE_TRY(convert_profile(std::get<exporters::Format>(to_->format), paths, console));
    }
    return 0;
  }

 private:
  Status convert_profile(exporters::Format format, const std::vector<std::string>& paths, Console& console) {
    exporters::ExportOptions options{
        .format = format, .gzip = lower_case(output_).ends_with(".gz"), .producer = fmt::format("sonde {}", version())};
    options.marks_kinds = marks_kinds_;
    if (weight_) options.weight = *weight_;
    if (!input_.options.inlined && exporters::prefers_inlined(format)) input_.options.inlined = true;
    profile::Profile profile = SONDE_TRY(input_.load(paths, exporters::keep_for(format), console));
    if (!input_.events.empty()) profile.keep_only(SONDE_TRY(profile.find_events(input_.events)));
    const std::vector<Notice> limits = SONDE_TRY(exporters::check_limits(profile, options));
    console.show(limits);
    return write_result(output_, console,
                        [&](Output& out) { return exporters::write_profile(std::move(profile), options, out); });
  }

  ProfileInput input_;
  const ConvertFormat* to_ = nullptr;
  std::string output_ = "-";
  std::optional<exporters::Weight> weight_;
  bool marks_kinds_ = false;
};

}  // namespace

CommandInfo convert_command() {
  return {"convert", "Write a recording or a trace in another tool's format",
          "[OPTIONS] [-i FILE]... --to FORMAT [-o OUT]", create<Convert>};
}

}  // namespace sonde::cmd

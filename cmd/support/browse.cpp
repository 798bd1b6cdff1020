#include "support/browse.h"

namespace sonde::cmd {

void declare_annotation(OptionTable& options, annotate::AnnotationOptions& annotation) {
  options.flag({0, "source", "", "show source lines among the instructions (the default)"}, annotation.source);
  options.list({0, "source-dir", "DIR", "also look for source files under this folder"}, annotation.source_directories);
  options.flag({0, "asm-raw", "", "show each instruction's bytes"}, annotation.raw_bytes);
  options.value({'M', "disassembler-style", "STYLE", "x86 syntax: att (the default) or intel"},
                [&annotation](std::string_view style) -> Status {
                  if (style != "att" && style != "intel") return fail("'{}' is neither att nor intel", style);
                  annotation.intel_syntax = style == "intel";
                  return {};
                });
}

uint32_t first_sampled_event(const profile::Profile& profile) {
  for (uint32_t event = 0; event < profile.totals().size(); ++event)
    if (profile.totals()[event].samples) return event;
  return 0;
}

std::string describe_recording(const perfdata::Metadata& metadata) {
  std::vector<std::string> events;
  events.reserve(metadata.events.size());
  for (const perfdata::Event& event : metadata.events) events.push_back(event.name);
  const uint64_t nanos = metadata.last_sample_time - metadata.first_sample_time;
  const std::pair<std::string_view, std::string> facts[] = {
      {"command", join(metadata.command_line, " ")},
      {"events", join(events, ", ")},
      {"duration", nanos ? fmt::format("{:.3f} s", nanos / 1e9) : ""},
      {"host", metadata.hostname},
      {"kernel", metadata.os_release},
      {"arch", metadata.arch},
      {"processor", metadata.cpu_description},
      {"CPUs", metadata.cpus_online ? std::to_string(metadata.cpus_online) : ""},
      {"recorder", metadata.version}};
  std::string text;
  for (const auto& [name, value] : facts)
    if (!value.empty()) text += fmt::format("{:<11}{}\n", name, value);
  return text;
}

Status browse(replay::Recording& recording, const profile::Profile& profile, tui::BrowserOptions options,
              std::optional<replay::FunctionId> function) {
  options.information = describe_recording(recording.metadata());
  tui::Browser browser = SONDE_TRY(tui::Browser::open(profile, std::move(options)));
  browser.set_notices(shortcomings(recording, &profile));
  if (function) browser.annotate(*function);
  browser.run();
  return {};
}

}  // namespace sonde::cmd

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

Status browse(const report::Origin& origin, const profile::Profile& profile, tui::BrowserOptions options,
              std::optional<replay::FunctionId> function) {
  options.information = origin.description;
  tui::Browser browser = SONDE_TRY(tui::Browser::open(profile, std::move(options)));
  browser.set_notices(profile.notices());
  if (function) browser.annotate(*function);
  browser.run();
  return {};
}

}  // namespace sonde::cmd

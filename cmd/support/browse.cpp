#include "support/browse.h"

namespace sonde::cmd {

namespace {

Result<bool> is_intel_syntax(std::string_view style) {
  if (style != "att" && style != "intel") return fail("'{}' is neither att nor intel", style);
  return style == "intel";
}

}  // namespace

void declare_annotation(OptionTable& options, annotate::AnnotationOptions& annotation) {
  options.flag({0, "source", "", "show source lines among the instructions (the default)"}, annotation.source);
  options.list({0, "source-dir", "DIR", "also look for source files under this folder"}, annotation.source_directories);
  options.text({0, "prefix", "DIR", "put this before the path of each source file"}, annotation.source_prefix);
  options.number({0, "prefix-strip", "N", "in place of its first N folders"}, annotation.stripped_folders);
  options.parsed({0, "percent-type", "TYPE", "an instruction's share: local or global, -period or -hits"},
                 annotation.percent_type, annotate::PercentType::parse);
  options.needless({0, "objdump", "PATH", "no effect: sonde disassembles by itself"});
  options.flag({0, "asm-raw", "", "show each instruction's bytes"}, annotation.raw_bytes);
  options.parsed({'M', "disassembler-style", "STYLE", "x86 syntax: att (the default) or intel"},
                 annotation.intel_syntax, is_intel_syntax);
}

void declare_annotation_settings(SettingTable& settings, annotate::AnnotationOptions& annotation) {
  settings.value("annotate.hide_src_code", [&annotation](std::string_view text) -> Status {
    annotation.source = !SONDE_TRY(SettingTable::parse_truth(text));
    return {};
  });
  settings.parsed("annotate.disassembler_style", annotation.intel_syntax, is_intel_syntax);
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

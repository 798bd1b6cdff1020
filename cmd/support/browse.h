// What the commands that open the terminal browser share.
#pragma once

#include "sonde/base/settings.h"
#include "sonde/report/origin.h"
#include "sonde/tui/browser.h"
#include "support/input.h"

namespace sonde::cmd {

// --source-dir, --source, --asm-raw and -M.
void declare_annotation(OptionTable& options, annotate::AnnotationOptions& annotation);
void declare_annotation_settings(SettingTable& settings, annotate::AnnotationOptions& annotation);

// Runs the browser until the user leaves, starting at the annotation of `function` where there is one.
Status browse(const report::Origin& origin, const profile::Profile& profile, tui::BrowserOptions options,
              std::optional<replay::FunctionId> function = std::nullopt);

}  // namespace sonde::cmd

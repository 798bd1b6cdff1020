// What the commands that open the terminal browser share.
#pragma once

#include "sonde/tui/browser.h"
#include "support/input.h"

namespace sonde::cmd {

// --source-dir, --source, --asm-raw and -M.
void declare_annotation(OptionTable& options, annotate::AnnotationOptions& annotation);

// The first event that has samples.
uint32_t first_sampled_event(const profile::Profile& profile);
// The text behind the browser's 'i' key.
std::string describe_recording(const perfdata::Metadata& metadata);

// Runs the browser until the user leaves, starting at the annotation of `function` where there is one.
Status browse(replay::Recording& recording, const profile::Profile& profile, tui::BrowserOptions options,
              std::optional<replay::FunctionId> function = std::nullopt);

}  // namespace sonde::cmd

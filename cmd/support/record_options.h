// record's options, which the commands that record on their own share.
#pragma once

#include "sonde/record/options.h"
#include "support/command.h"
#include "support/event_options.h"

namespace sonde::cmd {

OptionName unwinder_option();
OptionName runtime_environment_option();
// It implies -g.
Status choose_unwinder(std::string_view text, record::RecorderOptions& recorder);
// Those that top has too, such as -F, -g and -m.
void declare_sampling(OptionTable& options, record::RecorderOptions& recorder);
// Every option of `sonde record`.
void declare_recording(OptionTable& options, record::RecorderOptions& recorder, record::FileOptions& file);

// `section` is "record" or "top".
void declare_sampling_settings(SettingTable& settings, std::string_view section, record::RecorderOptions& recorder);
void declare_recording_settings(SettingTable& settings, record::RecorderOptions& recorder, record::FileOptions& file);

// Says, for the recording's header, what made it.
void sign_recording(const Invocation& invocation, record::RecorderOptions& recorder);

}  // namespace sonde::cmd

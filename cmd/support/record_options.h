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
// -F, -c, -g, --call-graph, --unwinder and -m.
void declare_sampling(OptionTable& options, record::RecorderOptions& recorder);
// Every option of `sonde record`.
void declare_recording(OptionTable& options, record::RecorderOptions& recorder, record::FileOptions& file);

// Says, for the recording's header, what made it.
void sign_recording(const Invocation& invocation, record::RecorderOptions& recorder);

}  // namespace sonde::cmd

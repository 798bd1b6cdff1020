// `sonde script record filerw`: record, with a BPF program as the source of events.
#pragma once

#include "support/command.h"

namespace sonde::cmd {

CommandInfo record_filerw_command();

}  // namespace sonde::cmd

// The options of `sonde script [record|report] NAME`, which records for an analysis, runs it on a recording, or runs it
// live.
#pragma once

#include "sonde/script/analysis.h"
#include "support/command.h"
#include "support/input.h"

namespace sonde::cmd {

// -a, -p, --tree, -C, -u, -G and -m.
void declare_traced(OptionTable& options, record::RecorderOptions& recorder);
// Whether any of those options, or --duration, was given.
bool names_live_target(const record::RecorderOptions& given, const record::RecorderOptions& defaults);

// `sonde record` with the analysis's events. `name` is the command's, for its help.
Result<int> record_for_analysis(const script::AnalysisInfo& info, std::string_view name,
                                std::span<const std::string> arguments, Invocation& invocation);
// These two print to standard output, unless `output` names a file.
Result<int> analyse_recording(script::Analysis& analysis, const InputOptions& input, Console& console,
                              const std::string& output = "");
Result<int> analyse_live(script::Analysis& analysis, const record::RecorderOptions& recorder, const InputOptions& input,
                         const std::vector<std::string>& command, Console& console, const std::string& output = "");

// `invocation.operands` starts with "record", "report" or the name. `input` has the options that stood before it.
Result<int> run_analysis(Invocation& invocation, InputOptions input);

}  // namespace sonde::cmd

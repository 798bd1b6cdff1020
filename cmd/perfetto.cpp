#include "sonde/base/background.h"
#include "sonde/base/output_name.h"
#include "sonde/perfetto/recorder.h"
#include "sonde/perfetto/request.h"
#include "support/command.h"

namespace sonde::cmd {
namespace {

class Perfetto : public Command {
 public:
  void declare(OptionTable& options) override {
    options.text({'c', "config", "FILE", "a TraceConfig; - is standard input"}, request_.config_path);
    options.flag({0, "txt", "", "the config is in protobuf's text format"}, request_.is_text);
    options.text({'o', "out", "FILE", "where to write the trace; - is standard output"}, output_);
    options.parsed({'t', "time", "DURATION", "how long to record, such as 10s (default: the config's, else 10s)"},
                   request_.duration_nanos, [](std::string_view text) { return parse_duration(text); });
    const auto size = [](std::string_view text) -> Result<uint64_t> {
      constexpr uint64_t kKilobyte = 1024;
      const uint64_t bytes = SONDE_TRY(parse_size(text, kKilobyte));
      return bytes >= 4 * kKilobyte ? Result<uint64_t>(bytes) : fail("the size must be at least 4kb");
    };
    options.parsed({'b', "buffer", "SIZE", "the size of the first buffer (default: 32mb)"}, request_.buffer_size, size);
    options.parsed({'s', "size", "SIZE", "write as it goes, and stop when the file is this large"}, request_.file_size,
                   size);
    options.flag({'d', "background", "", "go into the background once recording, and print the process id"},
                 background_);
    options.flag({'D', "background-wait", "", "the same"}, background_);
    options.flag({0, "check", "", "check the config and print the plan, without recording"}, check_);
    options.action({0, "version", "", "print the version"}, [this] { wants_version_ = true; });
    options.lacks(
        "-a --app --attach --detach --stop --is_detached --clone --clone-by-name --query --query-raw --upload "
        "--dropbox --no-guardrails --reset-guardrails --save-for-bugreport --system-sockets");
    options.allow_options_after_operands();
  }

  Result<int> run(Invocation& invocation) override {
    Console& console = invocation.console;
    if (wants_version_) {
      console.out().print("sonde {}\n", version());
      return 0;
    }
    const auto separator = invocation.operands.begin() + invocation.separator.value_or(invocation.operands.size());
    const std::vector<std::string> command(separator, invocation.operands.end());
    request_.events.assign(invocation.operands.begin(), separator);
    request_.has_command = !command.empty();
    const perfetto::Config config = SONDE_TRY(perfetto::config_for(request_));
    console.show(config.warnings);
    if (!config.records_anything())
      return fail("the config has nothing that sonde can record")
          .with_hint("it has linux.ftrace, linux.process_stats, linux.sys_stats, linux.system_info and linux.perf");
    if (check_) {
      perfetto::print_plan(config, console.out());
      return 0;
    }

    if (output_.empty()) output_ = config.output_path;
    if (output_.empty()) return usage_error("there is nowhere to write the trace").with_hint("name a file with -o");
    SONDE_TRY(check_extension(output_, "a Perfetto trace", ".pftrace .perfetto-trace .pb"));
    if (output_ == "-" && (background_ || !command.empty() || console.out_is_terminal()))
      return usage_error("the trace is binary, and needs standard output to itself").with_hint("name a file with -o");
    const auto record = [&](std::function<Status()> on_started) {
      return perfetto::record_trace(
          config, {output_, command, fmt::format("sonde {}", version()), std::move(on_started)}, console);
    };
    if (background_) return run_in_background(record, console.out());
    return record([&console] {
      console.note("recording");
      return Status();
    });
  }

 private:
  perfetto::Request request_;
  std::string output_;
  bool background_ = false, check_ = false, wants_version_ = false;
};

}  // namespace

CommandInfo perfetto_command() {
  return {"perfetto", "Record what a Perfetto config asks for, without a daemon",
          "[--txt] -c CONFIG -o FILE [-- COMMAND...]\n[-t DURATION] [-b SIZE] -o FILE EVENT... [-- "
          "COMMAND...]\n--check [--txt] -c CONFIG",
          create<Perfetto>};
}

}  // namespace sonde::cmd

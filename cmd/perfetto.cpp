#include <unistd.h>

#include "sonde/perfetto/recorder.h"
#include "support/background.h"
#include "support/command.h"
#include "support/trace_file.h"

namespace sonde::cmd {
namespace {

class Perfetto : public Command {
 public:
  void declare(OptionTable& options) override {
    options.text({'c', "config", "FILE", "a TraceConfig; - is standard input"}, config_path_);
    options.flag({0, "txt", "", "the config is in protobuf's text format"}, is_text_);
    options.text({'o', "out", "FILE", "where to write the trace; - is standard output"}, output_);
    options.parsed({'t', "time", "DURATION", "how long to record, such as 10s (default: the config's, else 10s)"},
                   duration_, [](std::string_view text) { return parse_duration(text); });
    const auto size = [](std::string_view text) -> Result<uint64_t> {
      const uint64_t bytes = SONDE_TRY(parse_size(text, 1024));
      return bytes >= 4096 ? Result<uint64_t>(bytes) : fail("the size must be at least 4kb");
    };
    options.parsed({'b', "buffer", "SIZE", "the size of the first buffer (default: 32mb)"}, buffer_size_, size);
    options.parsed({'s', "size", "SIZE", "write as it goes, and stop when the file is this large"}, file_size_, size);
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
    if (wants_version_) return console.out().print("sonde {}\n", version()), 0;
    const auto separator = invocation.operands.begin() + invocation.separator.value_or(invocation.operands.size());
    const std::vector<std::string> events(invocation.operands.begin(), separator),
        command(separator, invocation.operands.end());
    const perfetto::Config config = SONDE_TRY(load_config(events, !command.empty()));
    for (const timeline::Warning& warning : config.warnings) console.warn(warning.message, warning.hint);
    if (!config.records_anything())
      return fail("the config has nothing that sonde can record")
          .with_hint("it has linux.ftrace, linux.process_stats, linux.sys_stats, linux.system_info and linux.perf");
    if (check_) return perfetto::print_plan(config, console.out()), 0;

    if (output_.empty()) output_ = config.output_path;
    if (output_.empty()) return usage_error("there is nowhere to write the trace").with_hint("name a file with -o");
    if (output_ == "-" && (background_ || !command.empty() || console.out_is_terminal()))
      return usage_error("the trace is binary, and needs standard output to itself").with_hint("name a file with -o");
    std::optional<Background> background;
    if (background_) background.emplace(SONDE_TRY(Background::fork()));
    if (background && background->is_caller()) {
      const std::optional<int> failure = SONDE_TRY(background->wait_for_start());
      if (!failure) console.out().print("{}\n", background->child());
      return failure.value_or(0);
    }
    return record(config, command, background, console);
  }

 private:
  Result<perfetto::Config> load_config(const std::vector<std::string>& events, bool has_command) const {
    perfetto::Config config;
    if (!config_path_.empty()) {
      auto bytes = config_path_ == "-" ? read_to_end(STDIN_FILENO) : read_file(config_path_);
      if (!bytes) return bytes.take_error().with_hint("check the path given to -c");
      config =
          SONDE_TRY(perfetto::parse_config(*bytes, is_text_, config_path_ == "-" ? "standard input" : config_path_));
    } else if (events.empty()) {
      return usage_error("there is no config")
          .with_hint("give one with --txt -c FILE, or name events, such as sched/sched_switch");
    } else {
      config = {.buffers = {{}}, .duration_ms = has_command ? 0U : 10'000U, .process_stats = {{}}, .system_info = 0};
    }
    for (const std::string& event : events) perfetto::add_event_or_category(event, config);
    if (duration_) config.duration_ms = (*duration_ + 999'999) / 1'000'000;
    if (buffer_size_) config.buffers[0].size = *buffer_size_;
    if (file_size_) config.max_file_size = *file_size_;
    config.write_into_file |= file_size_.has_value();
    return config;
  }

  Result<int> record(const perfetto::Config& config, const std::vector<std::string>& command,
                     std::optional<Background>& background, Console& console) const {
    tracefs::RunControl control = SONDE_TRY(tracefs::RunControl::create(command));
    TraceFile file = SONDE_TRY(TraceFile::open(output_));
    const perfetto::RecorderHooks hooks{
        fmt::format("sonde {}", version()), [&file](std::string_view bytes) { return file.write(bytes); },
        [&] { return background ? background->started() : (console.note("recording"), Status()); }};
    const perfetto::Recorded recorded = SONDE_TRY(perfetto::record(config, control, hooks, console));
    const std::string samples =
        config.perf.empty() ? "" : fmt::format(" and {} samples", format_count(recorded.samples));
    console.note(fmt::format("recorded {} events{} to {} ({})", format_count(recorded.events), samples, output_,
                             format_size(file.size())));
    return control.finish();
  }

  std::string config_path_, output_;
  std::optional<uint64_t> duration_, buffer_size_, file_size_;
  bool is_text_ = false, background_ = false, check_ = false, wants_version_ = false;
};

}  // namespace

CommandInfo perfetto_command() {
  return {"perfetto", "Record what a Perfetto config asks for, without a daemon",
          "[--txt] -c CONFIG -o FILE [-- COMMAND...]\n[-t DURATION] [-b SIZE] -o FILE EVENT... [-- "
          "COMMAND...]\n--check [--txt] -c CONFIG",
          create<Perfetto>};
}

}  // namespace sonde::cmd

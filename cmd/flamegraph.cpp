#include <unistd.h>

#include <filesystem>

#include "sonde/base/output_name.h"
#include "sonde/flamegraph/flame_graph.h"
#include "sonde/flamegraph/noise.h"
#include "sonde/record/session.h"
#include "support/command.h"
#include "support/profile_input.h"
#include "support/record_options.h"

namespace sonde::cmd {
namespace {

bool is_this_folder(std::string_view path) {
  std::error_code absent;  // and so another one
  return std::filesystem::equivalent(path, ".", absent);
}

Result<uint32_t> find_off_cpu_time(const profile::Profile& profile) {
  for (uint32_t event = 0; event < profile.events().size(); ++event)
    if (profile.events()[event].unit == profile::Event::Unit::kOffCpuNanos) return event;
  return fail("there is no off-CPU time in {}", profile.sources().front().name)
      .with_hint("record a program that waits, with 'sonde record --off-cpu -g'");
}

class Flamegraph : public Command {
 public:
  void declare(OptionTable& options) override {
    options.text({'o', "output", "FILE", "a page, or a picture if it ends in .svg (default: flamegraph.html)"},
                 output_);
    options.list({'e', "event", "EVENT", "the event to show, or with a command to record; may be repeated"},
                 input_.events);
    options.text({0, "title", "TEXT", "the heading (default: the recorded command)"}, flame_.title);
    options.number({0, "width", "PIXELS", "the width of a picture (default: 1200)"}, width_);
    options.value({'F', "freq", "HZ", "with a command: samples a second"}, [this](std::string_view text) -> Status {
      recorder_.sampling.frequency = SONDE_TRY(record::parse_frequency(text));
      recording_option_ = fmt::format("--freq={}", text);
      return {};
    });
    options.value({0, "call-graph", "MODE", "with a command: auto (the default), fp or dwarf"},
                  [this](std::string_view text) {
                    recording_option_ = fmt::format("--call-graph={}", text);
                    return record::parse_call_graph(text, recorder_);
                  });
    options.value(unwinder_option(), [this](std::string_view text) {
      recording_option_ = fmt::format("--unwinder={}", text);
      return choose_unwinder(text, recorder_);
    });
    options.action(runtime_environment_option(), [this] {
      recording_option_ = "--no-runtime-env";
      recorder_.keeps_environment = true;
    });
    options.flag({0, "off-cpu", "", "show the time that threads spend blocked; with a command, record it too"},
                 off_cpu_);
    input_.declare(options);
  }

  Result<int> run(Invocation& invocation) override {
    Console& console = invocation.console;
    const bool records = !invocation.operands.empty();
    SONDE_TRY(settle_medium());
    if (!records && !recording_option_.empty()) return usage_error("{} needs a command to record", recording_option_);
    if (!records && shows_only_waits() && !input_.events.empty())
      return usage_error("--off-cpu and -e both choose the event to show");
    std::vector<std::string> paths =
        records ? std::vector{file_.path} : SONDE_TRY(chosen_inputs(input_.options.paths, console));
    SONDE_TRY(check_result_path(output_, paths));
    const int status = records ? SONDE_TRY(record_operands(invocation, paths.front())) : 0;

    replay::RuntimeFrames& shown = input_.options.replay.runtime_frames;
    if (flame_.medium == flamegraph::Medium::kPage && shown == replay::RuntimeFrames::kAll)
      shown = replay::RuntimeFrames::kInterpreterMarked;
    profile::Profile profile = SONDE_TRY(input_.load(paths, flamegraph::keep_for(flame_.medium), console));
    flame_.differential = profile.sources().size() > paths.size();
    if (flame_.differential)
      console.note(fmt::format(
          "{} has two counts on each line, so this is a differential graph: red is more, and blue less", paths[0]));
    if (flame_.differential && flame_.medium == flamegraph::Medium::kPage)
      profile.notices().push_back(flamegraph::unknown_noise_notice());
    if (!input_.events.empty() && !records) flame_.event = SONDE_TRY(profile.find_events(input_.events)).front();
    if (shows_only_waits()) flame_.event = SONDE_TRY(find_off_cpu_time(profile));
    if (flame_.medium == flamegraph::Medium::kPicture && profile.events().size() > 1)
      explain_event(profile, records, console);
    if (flamegraph::is_flat(profile)) console.warn("there are no call stacks, so the graph is flat", "record with -g");
    SONDE_TRY(write_result(output_, console, [&](Output& out) {
      flamegraph::write_flame_graph(profile, flame_, out);
      return Status();
    }));
    return status;
  }

 private:
  bool shows_only_waits() const { return off_cpu_ && !input_.options.replay.wall_clock; }

  // A picture has room for one.
  void explain_event(const profile::Profile& profile, bool records, const Console& console) const {
    const std::string& drawn = profile.events()[flame_.event].name;
    if (input_.events.size() > 1 || (records && !input_.events.empty()))
      console.warn(fmt::format("a picture shows one event, so only {} is drawn", drawn),
                   "a page (.html) holds them all");
    else if (shows_only_waits())
      console.note(fmt::format("drawing {}; --wall adds the time on a CPU", drawn));
    else if (input_.events.empty())
      console.note(fmt::format("drawing {}; -e chooses another event", drawn));
  }

  Status settle_medium() {
    using flamegraph::FlameOptions;
    SONDE_TRY(
        check_extension(output_, "an HTML page, or an SVG picture for a name that ends in .svg", ".html .htm .svg"));
    flame_.medium = flamegraph::medium_of(output_);
    if (!width_) return {};
    if (flame_.medium != flamegraph::Medium::kPicture)
      return usage_error("--width is for a .svg output: a page fills its window");
    if (width_ < FlameOptions::kNarrowest || width_ > FlameOptions::kWidest)
      return usage_error("--width is from {} to {}", FlameOptions::kNarrowest, FlameOptions::kWidest);
    flame_.width = width_;
    return {};
  }

  Result<int> record_operands(Invocation& invocation, std::string& recording) {
    const char* program = invocation.operands[0].c_str();
    if (!invocation.separator && path_exists(program) && ::access(program, X_OK) != 0)
      return invocation.refuse_operands().take_error();
    if (!input_.options.paths.empty()) return usage_error("give either -i or a command to record, not both");
    SONDE_TRY(input_.options.refuse_selection("a command's recording"));
    if (output_ == "-") return usage_error("the command has standard output, so -o must name a file");
    if (base_name(output_) == file_.path && is_this_folder(directory_name(output_)))
      return usage_error("{} is where the recording goes", output_).with_hint("choose another name for the output");
    for (const std::string& event : input_.events) recorder_.events.requests.push_back({event});
    recorder_.off_cpu = off_cpu_ || input_.options.replay.wall_clock;
    sign_recording(invocation, recorder_);
    return record::record_to_file(recorder_, file_, invocation.operands, invocation.console, &recording);
  }

  ProfileInput input_{.compares = true};
  flamegraph::FlameOptions flame_;
  std::string output_ = "flamegraph.html";
  uint32_t width_ = 0;
  bool off_cpu_ = false;
  record::RecorderOptions recorder_{.stacks = record::Stacks::kAuto};
  record::FileOptions file_;
  std::string recording_option_;  // one that was given and needs a command
};

}  // namespace

CommandInfo flamegraph_command() {
  return {"flamegraph", "Draw a recording, folded stacks or a command as a flame graph",
          "[OPTIONS] [-i FILE]... [-o OUT]\n[OPTIONS] [-o OUT] -- COMMAND [ARGUMENT...]", create<Flamegraph>};
}

}  // namespace sonde::cmd

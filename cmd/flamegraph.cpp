#include <unistd.h>

#include "sonde/flamegraph/flame_graph.h"
#include "sonde/record/session.h"
#include "support/command.h"
#include "support/profile_input.h"
#include "support/record_options.h"

namespace sonde::cmd {
namespace {

class Flamegraph : public Command {
 public:
  void declare(OptionTable& options) override {
    options.text({'o', "output", "FILE", "a page, or a picture if it ends in .svg (default: flamegraph.html)"},
                 output_);
    options.text({'e', "event", "EVENT", "the event to show, or with a command to record"}, event_);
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
    input_.declare(options);
  }

  Result<int> run(Invocation& invocation) override {
    Console& console = invocation.console;
    const bool records = !invocation.operands.empty();
    SONDE_TRY(settle_medium());
    if (!records && !recording_option_.empty()) return usage_error("{} needs a command to record", recording_option_);
    const std::vector<std::string> paths = records ? std::vector{file_.path} : input_.chosen_paths();
    SONDE_TRY(check_result_path(output_, paths));
    const int status = records ? SONDE_TRY(record_operands(invocation)) : 0;

    const profile::Profile profile = SONDE_TRY(input_.load(paths, flamegraph::keep_for(flame_.medium), console));
    if (!event_.empty() && !records) flame_.event = SONDE_TRY(profile.find_event(event_));
    if (flame_.medium == flamegraph::Medium::kPicture && profile.events().size() > 1 && event_.empty())
      console.note(fmt::format("drawing {}; -e chooses another event", profile.events()[0].name));
    if (flamegraph::is_flat(profile)) console.warn("there are no call stacks, so the graph is flat", "record with -g");
    SONDE_TRY(write_result(output_, console, [&](Output& out) {
      flamegraph::write_flame_graph(profile, flame_, out);
      return Status();
    }));
    return status;
  }

 private:
  Status settle_medium() {
    using flamegraph::FlameOptions;
    flame_.medium = flamegraph::medium_of(output_);
    if (!width_) return {};
    if (flame_.medium != flamegraph::Medium::kPicture)
      return usage_error("--width is for a .svg output: a page fills its window");
    if (width_ < FlameOptions::kNarrowest || width_ > FlameOptions::kWidest)
      return usage_error("--width is from {} to {}", FlameOptions::kNarrowest, FlameOptions::kWidest);
    flame_.width = width_;
    return {};
  }

  Result<int> record_operands(Invocation& invocation) {
    const char* program = invocation.operands[0].c_str();
    if (!invocation.separator && path_exists(program) && ::access(program, X_OK) != 0)
      return invocation.refuse_operands().take_error();
    if (!input_.paths.empty()) return usage_error("give either -i or a command to record, not both");
    if (output_ == "-") return usage_error("the command has standard output, so -o must name a file");
    if (!event_.empty()) recorder_.events.requests.push_back({event_});
    recorder_.off_cpu = input_.options.replay.wall_clock;
    sign_recording(invocation, recorder_);
    return record::record_to_file(recorder_, file_, invocation.operands, invocation.console);
  }

  ProfileInput input_;
  flamegraph::FlameOptions flame_;
  std::string output_ = "flamegraph.html", event_;
  uint32_t width_ = 0;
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

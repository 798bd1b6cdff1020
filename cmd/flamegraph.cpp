#include <unistd.h>

#include "sonde/flamegraph/flame_graph.h"
#include "support/command.h"
#include "support/profile_input.h"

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
    const auto pass_on = [&](char letter, const std::string& word, const char* value, const char* help) {
      options.value({letter, word, value, help}, [this, word](std::string_view text) -> Status {
        record_arguments_.push_back(fmt::format("--{}={}", word, text));
        return {};
      });
    };
    pass_on('F', "freq", "HZ", "with a command: samples a second");
    pass_on(0, "call-graph", "MODE", "with a command: auto (the default), fp or dwarf");
    input_.declare(options);
  }

  Result<int> run(Invocation& invocation) override {
    Console& console = invocation.console;
    const bool records = !invocation.operands.empty();
    SONDE_TRY(settle_medium());
    if (!records && !record_arguments_.empty())
      return usage_error("{} needs a command to record", record_arguments_[0]);
    const std::vector<std::string> paths = records ? std::vector<std::string>{"perf.data"} : input_.chosen_paths();
    SONDE_TRY(check_result_path(output_, paths));
    const int status = records ? SONDE_TRY(record(invocation)) : 0;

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

  Result<int> record(Invocation& invocation) const {
    const char* program = invocation.operands[0].c_str();
    if (!invocation.separator && path_exists(program) && ::access(program, X_OK) != 0)
      return invocation.refuse_operands().take_error();
    if (!input_.paths.empty()) return usage_error("give either -i or a command to record, not both");
    if (output_ == "-") return usage_error("the command has standard output, so -o must name a file");
    std::vector<std::string> arguments = {"-g"};
    arguments.insert(arguments.end(), record_arguments_.begin(), record_arguments_.end());
    if (!event_.empty()) arguments.push_back("--event=" + event_);
    if (input_.options.replay.wall_clock) arguments.emplace_back("--off-cpu");
    arguments.emplace_back("--");
    arguments.insert(arguments.end(), invocation.operands.begin(), invocation.operands.end());
    return run_command(SONDE_TRY(find_command("record")), arguments, invocation.console, invocation.command_line);
  }

  ProfileInput input_;
  flamegraph::FlameOptions flame_;
  std::string output_ = "flamegraph.html", event_;
  uint32_t width_ = 0;
  std::vector<std::string> record_arguments_;
};

}  // namespace

CommandInfo flamegraph_command() {
  return {"flamegraph", "Draw a recording, folded stacks or a command as a flame graph",
          "[OPTIONS] [-i FILE]... [-o OUT]\n[OPTIONS] [-o OUT] -- COMMAND [ARGUMENT...]", create<Flamegraph>};
}

}  // namespace sonde::cmd

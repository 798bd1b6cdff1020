#include "sonde/report/header.h"
#include "support/command.h"
#include "support/input.h"

namespace sonde::cmd {
namespace {

class Evlist : public Command {
 public:
  void declare(OptionTable& options) override {
    input_.declare_path(options);
    options.flag({'F', "freq", "", "add each event's rate"}, style_.rates);
    options.flag({'g', "group", "", "print a group on one line"}, style_.groups);
    options.flag({0, "trace-fields", "", "add each tracepoint's fields"}, style_.tracepoint_fields);
  }

  Result<int> run(Invocation& invocation) override {
    SONDE_TRY(invocation.refuse_operands());
    Console& console = invocation.console;
    style_.attributes = console.verbosity > 0;
    if (style_.groups && (style_.attributes || style_.rates)) return usage_error("-g does not go with -v or -F");
    const auto recording = SONDE_TRY(input_.open(console));
    report::print_event_list(recording->replay(), style_, console.out());
    return 0;
  }

 private:
  InputOptions input_;
  report::EventListStyle style_;
};

}  // namespace

CommandInfo evlist_command() {
  return {"evlist", "List a recording's events; -v adds their attributes", "[-i FILE] [OPTIONS]", create<Evlist>};
}

}  // namespace sonde::cmd

#include "support/command.h"

namespace sonde::cmd {
namespace {

class Help : public Command {
 public:
  void declare(OptionTable&) override {}

  Result<int> run(Invocation& invocation) override {
    Console& console = invocation.console;
    if (invocation.operands.empty()) {
      print_overview(console.out());
      return 0;
    }
    const CommandInfo info = SONDE_TRY(find_command(invocation.operands[0]));
    const std::unique_ptr<Command> command = info.create();
    console.start_pager();
    print_help(info, options_of(*command, console), console.out());
    return 0;
  }
};

}  // namespace

CommandInfo help_command() {
  return {"help", "List the commands, or one command's options", "[COMMAND]", create<Help>};
}

}  // namespace sonde::cmd

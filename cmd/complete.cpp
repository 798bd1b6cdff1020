// Answers the shells' completion scripts from the same tables that parse the options.
#include "support/command.h"

namespace sonde::cmd {
namespace {

class Complete : public Command {
 public:
  void declare(OptionTable&) override {}

  Result<int> run(Invocation& invocation) override {
    Output& out = invocation.console.out();
    if (invocation.operands.empty()) {
      for (const CommandInfo& info : all_commands())
        if (!info.summary.empty()) out.print("{}:{}\n", info.name, info.summary);
      return 0;
    }
    const std::unique_ptr<Command> command = SONDE_TRY(find_command(invocation.operands[0])).create();
    const OptionTable options = options_of(*command, invocation.console);
    for (const Option& option : options.options())
      if (option.apply && !option.name.word.empty()) out.print("--{}:{}\n", option.name.word, option.name.help);
    return 0;
  }
};

}  // namespace

CommandInfo complete_command() { return {"complete", "", "[COMMAND]", create<Complete>}; }

}  // namespace sonde::cmd

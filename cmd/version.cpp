#include "support/command.h"

namespace sonde::cmd {
namespace {

class Version : public Command {
 public:
  void declare(OptionTable&) override {}

  Result<int> run(Invocation& invocation) override {
    SONDE_TRY(invocation.refuse_operands());
    invocation.console.out().print("sonde version {}\n", version());
    return 0;
  }
};

}  // namespace

CommandInfo version_command() { return {"version", "Print the version", "[OPTIONS]", create<Version>}; }

}  // namespace sonde::cmd

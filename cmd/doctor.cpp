#include "sonde/doctor/doctor.h"

#include "support/command.h"

namespace sonde::cmd {
namespace {

class Doctor : public Command {
 public:
  void declare(OptionTable& options) override { options.flag({0, "json", "", "print JSON"}, json_); }

  Result<int> run(Invocation& invocation) override {
    SONDE_TRY(invocation.refuse_operands());
    const std::vector<doctor::Finding> findings = doctor::diagnose(doctor::gather_facts());
    Console& console = invocation.console;
    if (json_)
      doctor::print_findings_as_json(findings, console.out());
    else
      doctor::print_findings(findings, console.colour(), console.out());
    return 0;
  }

 private:
  bool json_ = false;
};

}  // namespace

CommandInfo doctor_command() {
  return {"doctor", "Say what works on this machine, and how to fix what does not", "[--json]", create<Doctor>};
}

}  // namespace sonde::cmd

#include "sonde/base/escape.h"
#include "sonde/base/json.h"
#include "support/checkup.h"
#include "support/command.h"

namespace sonde::cmd {
namespace {

std::string_view verdict_word(Verdict verdict) {
  return verdict == Verdict::kOk ? "ok" : verdict == Verdict::kLimited ? "limited" : "no";
}

void print_findings(const std::vector<Finding>& findings, Console& console) {
  for (const Finding& finding : findings) {
    const char* colour = finding.verdict == Verdict::kOk ? "32" : finding.verdict == Verdict::kLimited ? "33" : "31";
    const std::string word = fmt::format("{:<7}", verdict_word(finding.verdict));
    console.out().print("{} {:<17} {}\n", console.colour() ? fmt::format("\033[{}m{}\033[0m", colour, word) : word,
                        finding.name, printable(finding.detail));
    if (!finding.fix.empty()) console.out().print("{:<25} fix: {}\n", "", printable(finding.fix));
  }
}

void print_findings_as_json(const std::vector<Finding>& findings, Output& out) {
  JsonWriter json(out);
  json.begin_object().key("checks").begin_array();
  for (const Finding& finding : findings) {
    json.begin_object().field("name", finding.name).field("status", verdict_word(finding.verdict));
    json.field("detail", finding.detail).key("fix");
    (finding.fix.empty() ? json.null() : json.value(finding.fix)).end_object();
  }
  json.end_array().end_object();
  out.write("\n");
}

class Doctor : public Command {
 public:
  void declare(OptionTable& options) override { options.flag({0, "json", "", "print JSON"}, json_); }

  Result<int> run(Invocation& invocation) override {
    SONDE_TRY(invocation.refuse_operands());
    const std::vector<Finding> findings = run_checkup();
    json_ ? print_findings_as_json(findings, invocation.console.out()) : print_findings(findings, invocation.console);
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

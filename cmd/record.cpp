#include "sonde/record/session.h"
#include "support/command.h"
#include "support/record_options.h"

namespace sonde::cmd {
namespace {

class Record : public Command {
 public:
  void declare(OptionTable& options) override { declare_recording(options, recorder_, file_); }

  Result<int> run(Invocation& invocation) override {
    sign_recording(invocation, recorder_);
    return record::record_to_file(recorder_, file_, invocation.operands, invocation.console);
  }

 private:
  record::RecorderOptions recorder_;
  record::FileOptions file_;
};

}  // namespace

CommandInfo record_command() {
  return {"record", "Sample a command, running processes or the whole system into perf.data",
          "[OPTIONS] [--] COMMAND [ARGUMENT...]\n[OPTIONS] -a | -C CPUS | -p PID | -t TID | -u USER | -G CGROUP",
          create<Record>};
}

}  // namespace sonde::cmd

#include "support/command.h"
#include "support/file_sink.h"

namespace sonde::cmd {
namespace {

class Record : public Command {
 public:
  void declare(OptionTable& options) override { options_.declare(options); }

  Result<int> run(Invocation& invocation) override { return record_to_file(options_, invocation.operands, invocation); }

 private:
  RecordOptions options_;
};

}  // namespace

CommandInfo record_command() {
  return {"record", "Sample a command, running processes or the whole system into perf.data",
          "[OPTIONS] [--] COMMAND [ARGUMENT...]\n[OPTIONS] -a | -C CPUS | -p PID | -t TID | -u USER | -G CGROUP",
          create<Record>};
}

}  // namespace sonde::cmd

#include <sys/stat.h>
#include <unistd.h>
#include "sonde/probe/events.h"
#include "sonde/record/session.h"
#include "support/command.h"
#include "support/record_options.h"

namespace sonde::cmd {
namespace {

bool is_pipe(int fd) {
  struct stat info {};
  return ::fstat(fd, &info) == 0 && S_ISFIFO(info.st_mode);
}

class Record : public Command {
 public:
  void declare(OptionTable& options) override {
    declare_recording(options, recorder_, file_);
    options.flag({0, "dry-run", "", "check the options and the events' names, and record nothing"}, is_dry_run_);
  }
  void declare_settings(SettingTable& settings) override { declare_recording_settings(settings, recorder_, file_); }

  Result<int> run(Invocation& invocation) override {
    if (is_dry_run_) {
      SONDE_TRY(file_.check());
      std::vector<capture::Event> events = SONDE_TRY(recorder_.events.resolve(recorder_.sources, ""));
      SONDE_TRY(probe::EventProbes::take_from(events, bpf::ProbeJob::kRecord, invocation.console));
      return 0;
    }
    if (invocation.console.as_perf && !file_.is_named && is_pipe(STDOUT_FILENO)) file_.path = "-";
    sign_recording(invocation, recorder_);
    return record::record_to_file(recorder_, file_, invocation.operands, invocation.console);
  }

 private:
  record::RecorderOptions recorder_;
  record::FileOptions file_;
  bool is_dry_run_ = false;
};

}  // namespace

CommandInfo record_command() {
  return {"record", "Sample a command, running processes or the whole system into perf.data",
          "[OPTIONS] [--] COMMAND [ARGUMENT...]\n[OPTIONS] -a | -C CPUS | -p PID | -t TID | -u USER | -G CGROUP",
          create<Record>};
}

}  // namespace sonde::cmd

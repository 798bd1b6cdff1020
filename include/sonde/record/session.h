// A recorder in the run loop: one capture from start to end, with its command and the signals that end it.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "sonde/base/control.h"
#include "sonde/base/haste.h"
#include "sonde/base/run_loop.h"
#include "sonde/record/recorder.h"

namespace sonde::record {

class Session {
 public:
  // Forks the command, which may be empty, and holds it. Call it before starting any thread, as for RunLoop::create().
  // With `diverts_command_output`, the command's standard output goes to standard error.
  static Result<Session> open(RecorderOptions options, const std::vector<std::string>& command, const Console& console,
                              bool diverts_command_output = false);

  const Recorder& recorder() const { return *recorder_; }
  uint64_t wakeups() const { return wakeups_; }
  // Lets the command run. The sink is first called by run(), and must outlive the session.
  Status start(capture::RecordSink& sink);
  // Records to the end, warns of anything lost, and ends the command if it still runs. Returns its exit status: 0 if
  // there was none, or if a limit of ours ended it.
  Result<int> run();

 private:
  Session(RunLoop loop, std::unique_ptr<Recorder> recorder, ControlChannel control, const Console& console)
      : loop_(std::move(loop)), recorder_(std::move(recorder)), control_(std::move(control)), console_(console) {}
  Status obey(const ControlRequest& request);

  RunLoop loop_;
  std::unique_ptr<Recorder> recorder_;
  ControlChannel control_;
  const Console& console_;
  uint64_t wakeups_ = 0;
  std::unique_ptr<Haste> haste_;
};

// All of `sonde record`: records the command, or the options' other target, and returns the exit status.
// `final_path` gets the name that the recording has in the end.
Result<int> record_to_file(RecorderOptions options, const FileOptions& file, const std::vector<std::string>& command,
                           const Console& console, std::string* final_path = nullptr);

}  // namespace sonde::record

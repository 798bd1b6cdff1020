// The samples of `systrace --samples`. They go to a recording beside the output, which a kill leaves behind.
#pragma once

#include "sonde/record/file_sink.h"
#include "sonde/record/recorder_thread.h"
#include "sonde/timeline/perf_import.h"

namespace sonde::timeline {

class SampleRecording {
 public:
  // Samples these processes, or with none the whole system, on the trace's clock.
  static Result<std::unique_ptr<SampleRecording>> open(const std::string& output, std::vector<int> pids,
                                                       const Console& console);

  Status start(RunLoop& loop);
  Status stop();
  // Gives them to the sink, and adds what they lack to the trace's warnings. Returns how many there were.
  Result<uint64_t> play(SampleSink& sink, SampleSink::Write write, Trace& trace);
  Status remove() const;

  const std::string& path() const { return path_; }

 private:
  SampleRecording(std::string path, std::unique_ptr<record::Recorder> recorder, const Console& console);

  std::string path_;
  record::FileSink file_;  // outlives the recorder, which writes to it
  std::unique_ptr<record::Recorder> recorder_;
  std::unique_ptr<record::RecorderThread> thread_;
};

}  // namespace sonde::timeline

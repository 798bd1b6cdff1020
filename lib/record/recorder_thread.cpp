#include "sonde/record/recorder_thread.h"

namespace sonde::record {

Result<std::unique_ptr<RecorderThread>> RecorderThread::start(Recorder& recorder, capture::RecordSink& sink) {
  WakeFlag stop = SONDE_TRY(WakeFlag::create());
  WakeFlag ended = SONDE_TRY(WakeFlag::create());
  SONDE_TRY(recorder.start(sink));
  std::unique_ptr<RecorderThread> driver(new RecorderThread(recorder, std::move(stop), std::move(ended)));
  driver->thread_ = std::thread([self = driver.get()] {
    self->outcome_ = self->run();
    self->ended_.raise();
  });
  return driver;
}

// Whoever cares for the outcome has called join(); here another error is already on its way up.
RecorderThread::~RecorderThread() { join().take(); }

Status RecorderThread::join() {
  request_stop();
  if (thread_.joinable()) thread_.join();
  return std::move(outcome_);
}

Status RecorderThread::run() {
  do {
    std::vector<int> descriptors = recorder_.descriptors();
    descriptors.push_back(stop_.fd());
    SONDE_TRY(sleep_on(descriptors, recorder_.patience_nanos()));
  } while (!stop_.is_raised() && SONDE_TRY(recorder_.step()));
  return recorder_.finish();
}

}  // namespace sonde::record

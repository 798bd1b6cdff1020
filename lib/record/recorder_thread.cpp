#include "sonde/record/recorder_thread.h"

namespace sonde::record {

Result<std::unique_ptr<RecorderThread>> RecorderThread::start(Recorder& recorder, capture::RecordSink& sink,
                                                              RunLoop& loop) {
  constexpr uint64_t kPeriodWithoutThread = 10 * kNanosPerMilli;  // a ring that fills cannot wake the loop
  WakeFlag stop = SONDE_TRY(WakeFlag::create());
  WakeFlag ended = SONDE_TRY(WakeFlag::create());
  SONDE_TRY(recorder.start(sink));
  std::unique_ptr<RecorderThread> driver(new RecorderThread(recorder, std::move(stop), std::move(ended)));
  RecorderThread* const self = driver.get();
  driver->thread_ = start_thread([self] {
    self->outcome_ = self->run();
    self->ended_.raise();
  });
  if (!driver->thread_.joinable()) loop.every(kPeriodWithoutThread, [self] { return self->step_without_thread(); });
  return driver;
}

// Whoever cares for the outcome has called join(); here another error is already on its way up.
RecorderThread::~RecorderThread() { request_stop(); }

Status RecorderThread::join() {
  request_stop();
  if (!thread_.joinable()) return step_without_thread();
  thread_.join();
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

Status RecorderThread::step_without_thread() {
  if (has_ended()) return {};
  Result<bool> goes_on = stop_.is_raised() ? false : recorder_.step();
  if (goes_on && *goes_on) return {};
  ended_.raise();
  return goes_on ? recorder_.finish() : goes_on.take_error();
}

}  // namespace sonde::record

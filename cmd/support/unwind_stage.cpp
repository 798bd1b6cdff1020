#include "support/unwind_stage.h"

#include "sonde/replay/live_unwinder.h"
#include "sonde/unwind/unwinder.h"

namespace sonde::cmd {
namespace {

class UnwindStage : public capture::Stage {
 public:
  UnwindStage(capture::RecordSink& next, std::vector<perfdata::Event> events)
      : Stage(next), unwinder_(std::move(events)) {}

  Status write(std::string_view records) override {
    const auto copy = std::make_shared<std::string>(records);
    return adopt({*copy, copy});
  }
  Status adopt(const perfdata::Chunk& chunk) override {
    unwinder_.feed(chunk);
    return pass_on();
  }
  Status end_round() override {
    static constexpr perf_event_header kRound{perfdata::kRecordFinishedRound, 0, sizeof(perf_event_header)};
    SONDE_TRY(adopt({bytes_of(kRound), nullptr}));
    return next_.end_round();
  }
  Status finish() override {
    unwinder_.finish();
    SONDE_TRY(pass_on());
    return next_.finish();
  }

 private:
  Status pass_on() {
    const std::string records = unwinder_.take_output();
    return records.empty() ? Status() : next_.write(records);
  }

  replay::LiveUnwinder unwinder_;
};

}  // namespace

uint64_t unwinding_registers() {
  const auto arch = unwind::host_arch();
  return arch ? unwind::register_mask(*arch) : 0;
}

perf_event_attr attr_after_unwinding(const perf_event_attr& attr) { return replay::LiveUnwinder::stored_attr(attr); }

std::unique_ptr<capture::RecordSink> make_unwind_stage(capture::RecordSink& next, std::vector<perfdata::Event> events,
                                                       bool unwind) {
  // The unwinder passes on, untouched, the samples of events that it believes to have no stack.
  if (!unwind)
    for (perfdata::Event& event : events) event.attr = attr_after_unwinding(event.attr);
  return std::make_unique<UnwindStage>(next, std::move(events));
}

}  // namespace sonde::cmd

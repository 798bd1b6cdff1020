// linux.ftrace: kernel events from a tracefs instance of our own, encoded as their pages are read.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sonde/base/console.h"
#include "sonde/perfetto/ftrace_encoder.h"
#include "sonde/perfetto/trace_store.h"
#include "sonde/timeline/capture.h"

namespace sonde::perfetto {

class FtraceSource {
 public:
  using Observer = std::function<void(const timeline::Event&)>;

  // Forks, so call it before starting threads. As a config's only source, it fails where the kernel has none of its
  // events. `observe` is shown each event.
  static Result<std::unique_ptr<FtraceSource>> open(const FtraceConfig& config, bool is_only_source, TraceStore& store,
                                                    Observer observe, const Console& console);

  const tracefs::Tracefs& tracefs() const { return session_->tracefs(); }
  Status start() { return capture_.start(); }
  std::vector<int> descriptors() const { return capture_.descriptors(); }
  // True where more is waiting.
  Result<bool> read_some() { return capture_.read_some(page_handler()); }
  // Hands the events so far to the store.
  void flush();
  // Reads and flushes the rest.
  Status stop();
  Status restore_tracefs() { return session_->restore(); }

  // After stop().
  uint64_t events() const { return events_; }
  std::string stats_packets() const;
  std::vector<Notice> losses() const;

 private:
  FtraceSource(std::unique_ptr<tracefs::Session> session, timeline::Capture capture, const FtraceConfig& config,
               TraceStore& store);
  timeline::Capture::PageHandler page_handler();

  std::unique_ptr<tracefs::Session> session_;
  timeline::Capture capture_;
  timeline::Trace trace_;  // only to own the decoder
  timeline::Decoder& decoder_;
  std::array<std::unique_ptr<FtraceEncoder>, timeline::Capture::kRingsPerCpu> encoders_;
  Observer observe_;
  std::vector<std::string> unknown_events_;
  uint64_t events_ = 0;
};

}  // namespace sonde::perfetto

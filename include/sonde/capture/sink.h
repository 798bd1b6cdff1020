// Where captured records go: a file, a live view, or a stage that changes them on the way there.
#pragma once

#include <string_view>

#include "sonde/base/result.h"
#include "sonde/perfdata/records.h"

namespace sonde::capture {

class RecordSink {
 public:
  virtual ~RecordSink() = default;
  // Whole perf records, back to back, valid during the call. Each CPU's records come in order.
  virtual Status write(std::string_view records) = 0;
  // The records from here on are from this CPU's ring. Only the first sink is told.
  virtual void begin_ring(int /*cpu*/) {}
  // The same as write(), for a sink that would otherwise have to copy records to keep them.
  virtual Status adopt(const perfdata::Chunk& chunk) { return write(chunk.records); }
  // Every ring has been drained: nothing still to come is older than what came before the previous end_round().
  // It comes several times a second, with or without records.
  virtual Status end_round() = 0;
  // The user has asked, with SIGUSR2, for what has come so far.
  virtual Status snapshot() { return {}; }
  // Nothing more will come: pass on whatever was held back.
  virtual Status finish() { return {}; }

  // Unlike the rest, these two may be called from any thread.
  // False ends the capture.
  virtual bool wants_more() const { return true; }
  // The bytes that it has taken and left for another thread to deal with. They count towards shedding.
  virtual size_t backlog() const { return 0; }
};

// A sink that leads to another.
class Stage : public RecordSink {
 public:
  explicit Stage(RecordSink& next) : next_(next) {}

  Status end_round() override { return next_.end_round(); }
  Status snapshot() override { return next_.snapshot(); }
  Status finish() override { return next_.finish(); }
  bool wants_more() const override { return next_.wants_more(); }
  size_t backlog() const override { return next_.backlog(); }

 protected:
  RecordSink& next_;
};

}  // namespace sonde::capture

// A line, of text or JSON, for each call or other event.
#pragma once

#include "sonde/replay/replay.h"
#include "sonde/script/traced_stack.h"
#include "sonde/trace/call.h"
#include "sonde/trace/trace.h"

namespace sonde::trace {

class LinePrinter {
 public:
  // Times count from `start`, unless the style says otherwise.
  LinePrinter(const LineStyle& style, const CallTable& table, replay::Replay& replay, uint64_t start, Output& out)
      : style_(style), table_(table), replay_(replay), start_(style.absolute_times ? 0 : start), out_(out) {}

  void print_call(const Call& call, const replay::Sample& sample);
  void print_event(const replay::Sample& sample);
  void print_loss(uint64_t count);
  bool wants_more() const { return lines_ < style_.most_lines && !out_.failed(); }
  const script::UnnamedTally& unnamed() const { return unnamed_; }

 private:
  void start_line(const replay::Sample& sample, uint64_t time, std::optional<uint64_t> duration);
  void end_line(const replay::Sample& sample, bool with_kernel);
  void start_object(JsonWriter& json, std::string_view type, const replay::Sample& sample, uint64_t time) const;
  void end_object(JsonWriter& json, const replay::Sample& sample, bool with_kernel);
  std::span<const replay::FrameId> frames_of(const replay::Sample& sample, bool with_kernel);

  LineStyle style_;
  const CallTable& table_;
  replay::Replay& replay_;
  uint64_t start_;
  Output& out_;
  std::string line_;
  uint64_t lines_ = 0;
  script::UnnamedTally unnamed_;
};

}  // namespace sonde::trace

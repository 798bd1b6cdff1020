// Samples as the text of `perf script`, line for line.
#pragma once

#include <string>
#include <vector>

#include "sonde/base/output.h"
#include "sonde/output/script_fields.h"
#include "sonde/profile/profile.h"
#include "sonde/replay/replay.h"

namespace sonde::output {

struct ScriptStyle {
  ScriptFields fields;
  bool nanoseconds = false;
  bool relative_time = false, delta_time = false;
  bool hide_stacks = false;
  bool inlined = false;
  bool full_source_path = false;
  bool show_tasks = false, show_maps = false, show_switches = false, show_lost = false;
};

class ScriptPrinter : public replay::Consumer {
 public:
  ScriptPrinter(replay::Replay& replay, const ScriptStyle& style, Output& out)
      : replay_(replay), style_(style), out_(out) {}

  void on_sample(const replay::Sample& sample) override;
  void on_record(perfdata::Record record, const replay::Sample& when) override;
  void on_pause() override;
  bool wants_more() const override { return !out_.failed(); }

  uint64_t samples() const { return samples_; }
  // By sampled address alone, not by stack.
  std::vector<profile::UnnamedCode> unnamed_code() const;

 private:
  struct EventStyle {
    uint32_t fields;
    bool stacks;
    std::string label;
    size_t frame_texts;  // events that print frames alike share their text
  };
  // Each frame is formatted once, for a line of a stack or for the end of a sample's line.
  struct FrameTexts {
    uint32_t fields;
    bool stacks;
    std::vector<std::string> by_frame;
  };

  const EventStyle& style_of(uint32_t event);
  void append_prefix(const replay::Sample& sample, const EventStyle& event);
  void append_time(uint64_t time);
  void append_data_address(const replay::Sample& sample, uint32_t fields);
  void append_branches(const replay::Sample& sample);
  const std::string& frame_text(replay::FrameId frame, const EventStyle& event);
  std::string describe(replay::FrameId frame, uint32_t fields);
  void append_frames(const replay::Sample& sample, const EventStyle& event);

  replay::Replay& replay_;
  ScriptStyle style_;
  Output& out_;
  std::vector<EventStyle> events_;
  std::vector<FrameTexts> frame_texts_;
  std::string text_, payload_;
  struct Prefix {
    std::tuple<replay::CommId, int32_t, int32_t, int32_t, const EventStyle*> key;
    std::string text;
  };
  std::array<Prefix, 64> prefixes_;
  std::optional<uint64_t> time_origin_;
  uint64_t samples_ = 0;
  absl::flat_hash_map<const symbols::Object*, uint64_t> unnamed_;
};

// The part of a line that describes a record other than a sample, such as "PERF_RECORD_COMM exec: ls:7/7".
std::string describe_record(perfdata::Record record);

}  // namespace sonde::output

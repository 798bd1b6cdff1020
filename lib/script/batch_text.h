// Formats the samples and records of batches. One per thread.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "frame_text.h"
#include "sonde/replay/batch_reader.h"

namespace sonde::script {

class BatchText {
 public:
  BatchText(const ScriptStyle& style, const replay::ReplayOptions& options);

  // Replaces `text`. Relative times go by the lines that this same formatter has made before.
  void format(const replay::Batch& batch, replay::BatchReader& reader, std::string& text);

  uint64_t samples() const { return samples_; }
  // How many samples were at an address without a name, by object.
  const absl::flat_hash_map<const symbols::Object*, uint64_t>& unnamed() const { return unnamed_; }

 private:
  struct EventStyle {
    uint32_t fields;
    bool stacks;
    std::string label;
  };
  // The start of a line, which is the same for most samples of a thread.
  struct Prefix {
    std::tuple<replay::CommId, int32_t, int32_t, int32_t, const EventStyle*> key;
    std::string text;
  };
  static constexpr size_t kPrefixes = 256;
  static constexpr unsigned kNamedCacheBits = 12;

  void adopt(const std::shared_ptr<const replay::Setting>& setting);
  void append_sample(const replay::Sample& sample, replay::BatchReader& reader);
  void append_record(perfdata::Record record, const replay::Sample& when);
  void append_prefix(const replay::Sample& sample, const EventStyle& event);
  void append_time(uint64_t time);
  void append_data_address(const replay::Sample& sample, uint32_t fields, replay::BatchReader& reader);
  void append_frames(const replay::Sample& sample, const EventStyle& event, replay::BatchReader& reader);
  std::span<const replay::Place> up_to_last_frame(std::span<const replay::Place> stack);
  void append_branch_end(uint64_t address, const replay::Sample& sample, uint32_t fields, replay::BatchReader& reader);
  void append_branches(const replay::Sample& sample, uint32_t fields, replay::BatchReader& reader);
  void append_registers(uint64_t abi, uint64_t mask, perfdata::Words values);
  void append_memory_fields(const replay::Sample& sample, uint32_t fields);
  void append_last_fields(const replay::Sample& sample, uint32_t fields, replay::BatchReader& reader);

  const ScriptStyle& style_;
  const replay::Filter& filter_;
  const bool demangle_;
  std::shared_ptr<const replay::Setting> setting_;
  std::vector<EventStyle> events_;
  FrameText frames_;
  HashCache<bool> named_{kNamedCacheBits};          // by place
  HashCache<bool> is_last_frame_{kNamedCacheBits};  // likewise
  std::array<Prefix, kPrefixes> prefixes_;
  std::string text_, payload_;
  std::optional<uint64_t> time_origin_;
  uint64_t samples_ = 0;
  absl::flat_hash_map<const symbols::Object*, uint64_t> unnamed_;
};

}  // namespace sonde::script

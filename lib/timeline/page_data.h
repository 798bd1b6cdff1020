// The timeline in the form that viewer/data.js reads. Times are differences, and every number a varint, in one run of
// bytes beside the JSON that says how many there are.
#pragma once

#include "sonde/base/json.h"
#include "sonde/timeline/model.h"

namespace sonde::timeline {

class PageData {
 public:
  PageData(Trace& trace, const Timeline& timeline);

  // Packs the numbers as it goes.
  void write_json(Output& out);
  // After write_json().
  std::string_view numbers() const { return numbers_; }
  void write_details(Output& out) const;

 private:
  void pack(uint64_t number);
  void write_track(const Track& track, JsonWriter& json);
  void write_gaps(const std::vector<Gap>& gaps, JsonWriter& json) const;
  void pack_wakeups();
  void write_stacks(const StackSamples& samples, JsonWriter& json);

  Trace& trace_;
  const Timeline& timeline_;
  std::vector<const Track*> tracks_;
  uint64_t origin_;
  std::string numbers_;
};

}  // namespace sonde::timeline

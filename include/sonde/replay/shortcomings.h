// Words for everything that makes a result less than whole.
#pragma once

#include <vector>

#include "sonde/base/console.h"
#include "sonde/base/json.h"
#include "sonde/base/notice.h"
#include "sonde/replay/recording.h"

namespace sonde::replay {

// An object in which some sampled addresses have no name. Object::problem() says why, and what would fix it.
struct UnnamedCode {
  const symbols::Object* object;
  uint64_t leaf_samples = 0;   // samples taken at such an address
  uint64_t stack_samples = 0;  // samples with one anywhere
  // The same as parts of 1, by weight, in the event where they are largest.
  double leaf_share = 0, stack_share = 0;

  // Largest first.
  bool operator<(const UnnamedCode& other) const;
};

// Whether any event is sampled at a rate or a period, and not at every hit, so that a lower rate is advice to give.
bool has_rate(const perfdata::Metadata& metadata);

Notice skipped_samples_notice(uint64_t count);
// Lost samples and cut stacks, among `samples` that came.
std::vector<Notice> loss_notices(const Losses& losses, uint64_t samples, const perfdata::Metadata& metadata);
// The same, and what could not be read.
std::vector<Notice> shortcomings(const Replay& replay, uint64_t samples);
// The same, and damage to the file.
std::vector<Notice> shortcomings(Recording& recording);
// A replay's, without the losses that a recorder reports, for a run in which one has just done so.
std::vector<Notice> shortcomings_of_reading(const Replay& replay);
void add_unnamed_code(const std::vector<UnnamedCode>& unnamed, std::vector<Notice>& notices);

// Gives each hint once, and without -v leaves out the minor notices, and all but the first few others.
void print_notices(const Console& console, const std::vector<Notice>& all);
// The same facts as fields of an open object.
void write_shortcomings_json(const Losses& losses, const std::vector<UnnamedCode>& unnamed,
                             const std::vector<Notice>& notices, JsonWriter& json);
// For a replay that gave no sample. That is an error only where the file is damaged.
Status explain_no_samples(Recording& recording, const Console& console);

}  // namespace sonde::replay

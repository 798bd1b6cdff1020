// Adds up pprof profiles, the agent's or another tool's, in memory that follows their distinct stacks.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "sonde/export/pprof.h"
#include "sonde/import/pprof_notes.h"
#include "sonde/profile/labels.h"
#include "sonde/profile/profile.h"

namespace sonde::importers {

struct PprofProfile {
  profile::Profile profile;  // with one source, from the first profile's start to the last one's end
  PprofNotes notes;
  size_t hosts = 0;
};

// Fails where the options ask for what such profiles do not hold.
Status check_pprof_options(const profile::ProfileOptions& keep, const replay::ReplayOptions& options);

class PprofCounter {
 public:
  // Of `options` the filters, max_stack and runtime_frames apply. The values of `wanted` are patterns, and a sample
  // must match one for each key.
  PprofCounter(const profile::ProfileOptions& keep, const replay::ReplayOptions& options,
               std::vector<profile::Label> wanted);
  PprofCounter(const PprofCounter&) = delete;
  ~PprofCounter();

  // After a failure the counter is of no more use.
  Status add(const exporters::pprof::Message& message);
  // `name` is that of its Source.
  PprofProfile finish(std::string name) &&;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace sonde::importers

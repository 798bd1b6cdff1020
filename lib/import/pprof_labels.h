// Filters the samples of pprof messages by their labels, and turns those into contexts.
#pragma once

#include <optional>
#include <set>
#include <span>
#include <vector>

#include "sonde/export/pprof.h"
#include "sonde/profile/labels.h"
#include "sonde/profile/profile.h"
#include "sonde/replay/filter.h"

namespace sonde::importers {

class PprofLabels {
 public:
  using Labels = std::span<const exporters::pprof::Label>;

  // Of `threads` only the commands and ids apply.
  PprofLabels(profile::Profile& profile, std::vector<profile::Label> wanted, replay::Filter threads);

  // It has no event yet. None where the filters drop the sample.
  std::optional<profile::Context> context_of(Labels labels, uint64_t start_nanos);
  // Of the samples that have passed.
  const std::set<std::string, std::less<>>& hosts() const { return hosts_; }
  // Names each wanted label that no sample has had.
  std::vector<Notice> unmatched() const;

 private:
  struct Wanted {
    profile::Label label;
    bool has_matched = false;
    std::set<std::string, std::less<>> others;  // some of the values that were there instead
  };

  bool passes(Labels labels);
  std::string users_labels(Labels labels) const;
  std::string payload_of(Labels labels, uint64_t start_nanos) const;

  profile::Profile& profile_;
  std::vector<Wanted> wanted_;
  const replay::Filter threads_;
  std::set<std::string, std::less<>> hosts_;
};

}  // namespace sonde::importers

#include "sonde/export/export.h"

#include "sonde/base/compression.h"
#include "writers.h"

namespace sonde::exporters {
namespace {

void write_plain(const profile::Profile& profile, const ExportOptions& options, Output& out) {
  switch (options.format) {
    case Format::kFolded:
      write_folded(profile, 0, options.weight, out, options.marks_kinds);
      break;
    case Format::kPprof:
      write_pprof(profile, options.producer, out);
      break;
    case Format::kSpeedscope:
      write_speedscope(profile, options.producer, out);
      break;
    case Format::kFirefox:
      write_firefox(profile, options.producer, out);
      break;
  }
}

}  // namespace

profile::ProfileOptions keep_for(Format format) {
  using Reading = profile::ProfileOptions::Reading;
  return {.leaf_addresses = format == Format::kPprof,
          .stack_addresses = format == Format::kPprof,
          .threads = format != Format::kFolded,
          .labels = format == Format::kPprof,
          .timeline = format == Format::kSpeedscope || format == Format::kFirefox,
          .debug_info = format == Format::kPprof ? Reading::kLinesAndCalls : Reading::kNothing};
}

Result<std::vector<Notice>> check_limits(const profile::Profile& profile, const ExportOptions& options) {
  if (options.weight == Weight::kSamples && !profile.totals()[0].samples)
    return usage_error("folded text has weights, but no counts of samples").with_hint("drop --weight");
  std::vector<Notice> notices;
  if (options.format == Format::kFolded && profile.events().size() > 1)
    notices.push_back({fmt::format("folded stacks hold one event, so only {} of {} is written",
                                   profile.events()[0].name, profile.events().size()),
                       "choose the event with -e"});
  if (options.format == Format::kSpeedscope && profile.moments().size() > kMostSpeedscopeMoments)
    notices.push_back(
        {.message = "there are too many samples for speedscope's Time Order view, so equal stacks are merged",
         .is_warning = false});
  return notices;
}

Status write_profile(profile::Profile profile, const ExportOptions& options, Output& out) {
  profile.stack_lone_leaves();
  if (!options.gzip && options.format != Format::kPprof) {
    write_plain(profile, options, out);
    return {};
  }
  Output plain;
  write_plain(profile, options, plain);
  return compress(Codec::kGzip, plain.buffer(), [&](std::string_view piece) {
    out.write(piece);
    return Status();
  });
}

}  // namespace sonde::exporters

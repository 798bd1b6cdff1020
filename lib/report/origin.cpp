#include "sonde/report/origin.h"

#include "sonde/base/escape.h"
#include "sonde/base/text.h"
#include "sonde/report/header.h"
#include "sonde/report/tasks.h"

namespace sonde::report {
namespace {

perfdata::Metadata machine_and_command(const perfdata::Metadata& all) {
  perfdata::Metadata part;
  part.hostname = all.hostname;
  part.os_release = all.os_release;
  part.version = all.version;
  part.arch = all.arch;
  part.cpu_description = all.cpu_description;
  part.cpus_online = all.cpus_online;
  part.command_line = all.command_line;
  return part;
}

perfdata::Metadata machine_and_command(const std::vector<std::string_view>& comments) {
  perfdata::Metadata part;
  for (std::string_view value : comments) {
    const std::string_view label = trim(take_until(value, ':').substr(1));
    value = trim(value);
    if (label == "hostname") part.hostname = value;
    if (label == "os release") part.os_release = value;
    if (label == "perf version") part.version = value;
    if (label == "arch") part.arch = value;
    if (label == "cpudesc") part.cpu_description = value;
    if (label == "nrcpus online") part.cpus_online = parse_integer<uint32_t>(value).value_or(0);
    if (label != "cmdline") continue;
    for (const std::string_view word : split(value, ' ')) part.command_line.emplace_back(word);
  }
  return part;
}

}  // namespace

SampleTraits SampleTraits::of(replay::Replay& replay) {
  const perfdata::Metadata& metadata = replay.metadata();
  SampleTraits traits{.only_tracepoints = !metadata.tracing_data.empty()};
  for (uint32_t event = 0; event < metadata.events.size(); ++event) {
    const perf_event_attr& attr = metadata.events[event].attr;
    const bool has_branches =
        (attr.sample_type & PERF_SAMPLE_BRANCH_STACK) && !(attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK);
    const bool dummy = attr.type == PERF_TYPE_SOFTWARE && attr.config == PERF_COUNT_SW_DUMMY;
    traits += {replay.has_stacks(event), attr.type == PERF_TYPE_TRACEPOINT || dummy, has_branches};
  }
  return traits;
}

SampleTraits& SampleTraits::operator+=(const SampleTraits& more) {
  has_stacks |= more.has_stacks;
  has_branches |= more.has_branches;
  only_tracepoints &= more.only_tracepoints;
  return *this;
}

void Origin::add_recording(replay::Recording& recording, bool with_header, bool with_topology) {
  if (inputs == 0) metadata = machine_and_command(recording.metadata());
  description += (inputs == 0 ? "" : "\n") + describe_recording(recording.metadata());
  ++inputs;
  losses += recording.replay().losses();
  thread_counts += thread_counts_table(recording.replay());
  if (!with_header) return;
  Output text;
  print_header(recording, text, with_topology);
  headers += text.buffer();
}

void Origin::add_text(const std::vector<std::string_view>& comments, uint64_t lost) {
  const perfdata::Metadata told = machine_and_command(comments);
  if (inputs == 0) metadata = told;
  description += (inputs == 0 ? "" : "\n") + describe_recording(told);
  ++inputs;
  losses += {.lost = lost, .lost_may_be_other_records = lost != 0};
  for (const std::string_view line : comments) headers += printable(line) + '\n';
}

void Origin::add_profiles(const profile::Source& source, const std::string& recorder, const replay::Losses& lost) {
  perfdata::Metadata told;
  told.hostname = source.host;
  if (!recorder.empty()) told.version = "sonde " + recorder;
  if (inputs == 0) metadata = told;
  told.last_sample_time = source.duration_nanos;
  const std::string facts = describe_recording(told);
  description += (inputs == 0 ? "" : "\n") + facts;
  ++inputs;
  losses += lost;
  for (const std::string_view line : split(facts, '\n')) headers += "# " + printable(line) + '\n';
}

}  // namespace sonde::report

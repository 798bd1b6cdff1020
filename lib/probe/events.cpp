#include "sonde/probe/events.h"

#include <algorithm>

#include "sonde/base/text.h"
#include "sonde/capture/probe_syntax.h"

namespace sonde::probe {
namespace {

// Before Linux 6.6, each is a descriptor, and takes the kernel a tenth of a second to remove.
constexpr size_t kMostPlacesOfEvent = 512;
constexpr size_t kMostProbeEvents = 2048;  // their ids must stay below those of other made-up tracepoints

bool has_probe(const capture::Event& event) { return !event.probe.empty(); }

capture::Event event_of_probe(const Probe& probe, const std::string& text, bool is_alone, bpf::ProbeJob job) {
  capture::Event event = bpf::output_event(probe.name());
  if (job == bpf::ProbeJob::kCount) {
    // Counts go by the name that they were asked for with.
    event = capture::software_event(is_alone ? text.substr(0, capture::find_outside_names(text, " \t")) : probe.name(),
                                    PERF_COUNT_SW_DUMMY);
    event.levels_chosen = true;
  }
  event.probe = text;
  event.attr.exclude_kernel = !probe.path.empty();
  return event;
}

}  // namespace

Result<EventProbes> EventProbes::take_from(std::vector<capture::Event>& events, bpf::ProbeJob job,
                                           const Console& console) {
  EventProbes self;
  self.job_ = job;
  std::map<std::string, std::unique_ptr<Image>> images;
  std::vector<Notice> notices;
  for (const capture::Event& event : events) {
    if (!has_probe(event)) continue;
    const EventSpec asked = SONDE_TRY(parse_event_spec(event.probe));
    std::unique_ptr<Image>& image = images[asked.path];
    if (!image) image = SONDE_TRY(Image::open({asked.path}));
    const Arguments arguments = job == bpf::ProbeJob::kCount ? Arguments::kNone : Arguments::kHelpful;
    std::vector<Probe> found = SONDE_TRY(resolve(asked.spec, *image, {kMostPlacesOfEvent}, arguments, notices));
    for (Probe& probe : found) {
      make_name_unique(probe.event, [&](const std::string& name) {
        return std::ranges::any_of(
            self.probes_, [&](const Probe& other) { return other.group == probe.group && other.event == name; });
      });
      for (bpf::ProbePlace& place : SONDE_TRY(places_of(probe, self.size()))) self.places_.push_back(std::move(place));
      self.events_.push_back(event_of_probe(probe, event.probe, found.size() == 1 && asked.spec.event.empty(), job));
      self.probes_.push_back(std::move(probe));
    }
  }
  if (self.size() > kMostProbeEvents)
    return fail("that is {} probes, and the limit is {}", self.size(), kMostProbeEvents);
  console.show(notices);
  const size_t first = first_in(events);
  std::erase_if(events, has_probe);
  events.insert(events.begin() + static_cast<ptrdiff_t>(first), self.events_.begin(), self.events_.end());
  return self;
}

size_t EventProbes::first_in(const std::vector<capture::Event>& events) {
  return std::ranges::find_if(events, has_probe) - events.begin();
}

bpf::Program EventProbes::program(const capture::Target& target) const {
  const bool by_thread = !target.system_wide() && (!target.inherit || !target.tids.empty());
  bpf::Program program = bpf::probe_program(job_, places_, target, by_thread);
  if (job_ == bpf::ProbeJob::kRecord) program.events = events_;
  return program;
}

void EventProbes::describe(size_t first_event, perfdata::Metadata& metadata, capture::TracingData& tracing) const {
  for (uint32_t index = 0; index < size(); ++index)
    bpf::describe_probe(index, format_of(probes_[index]), metadata.events[first_event + index], tracing);
}

std::vector<Notice> notices_of_values(const bpf::Tracer& tracer) {
  const Result<uint64_t> unread = bpf::total_probe_tally(tracer, kProbeValuesUnread);
  const Result<uint64_t> cut = bpf::total_probe_tally(tracer, kProbeStringsCut);
  if (!unread || !cut) return {{(unread ? cut : unread).error().message}};
  std::vector<Notice> notices;
  if (*unread)
    notices.push_back(
        {fmt::format("{} arguments of probes could not be read, and are 0 or (fault)", format_count(*unread)),
         "a pointer on the way was null, or led to a page that was not in memory"});
  if (*cut)
    notices.push_back({fmt::format("{} strings of probes were cut", format_count(*cut)),
                       fmt::format("one holds {} bytes, and an event four such", kLongestProbeString - 1)});
  return notices;
}

}  // namespace sonde::probe

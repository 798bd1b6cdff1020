#include "sonde/timeline/capture.h"

#include <algorithm>
#include <cerrno>
#include <ctime>
#include <functional>

#include "cpu_tour.h"
#include "sonde/base/text.h"
#include "sonde/capture/description.h"
#include "sonde/timeline/task_directory.h"

namespace sonde::timeline {
namespace {

constexpr uint32_t kInstanceRing = 0, kMarkerRing = 1;

std::string with_slash(std::string_view name) {
  std::string text(name);
  std::replace(text.begin(), text.end(), ':', '/');
  return text;
}

Status set_common_state(const tracefs::Buffer& buffer, uint64_t buffer_kb) {
  SONDE_TRY(buffer.set("trace_clock", "boot"));
  SONDE_TRY(buffer.set("buffer_size_kb", std::to_string(buffer_kb)));
  SONDE_TRY(buffer.set_if_present("buffer_percent", "20"));
  for (const char* option : {"options/overwrite", "options/markers"}) SONDE_TRY(buffer.set(option, "1"));
  for (const char* option : {"options/stacktrace", "options/userstacktrace"})
    SONDE_TRY(buffer.set_if_present(option, "0"));
  return {};
}

}  // namespace

uint64_t boot_nanos() {
  timespec now{};
  ::clock_gettime(CLOCK_BOOTTIME, &now);
  return now.tv_sec * kNanosPerSecond + now.tv_nsec;
}

Result<EventCatalog> EventCatalog::of(const tracefs::Tracefs& tracefs) {
  std::vector<std::string> names = SONDE_TRY(tracefs.events());
  for (std::string& name : names) name = with_slash(name);
  return EventCatalog(std::move(names));
}

bool EventCatalog::add_matches(std::string_view pattern, std::vector<std::string>& events) const {
  std::string glob = with_slash(pattern);
  if (glob.find('/') == std::string::npos) glob.insert(0, "*/");
  const bool exact = glob.find_first_of("*?[") == std::string::npos;
  const size_t count_before = events.size();
  std::copy_if(names_.begin(), names_.end(), std::back_inserter(events),
               [&](const std::string& name) { return exact ? name == glob : glob_match(glob, name); });
  return events.size() > count_before;
}

std::string EventCatalog::suggestion(std::string_view pattern) const {
  std::vector<std::string> candidates = names_;
  if (pattern.find_first_of("/:") == std::string_view::npos)
    for (std::string& name : candidates) name.erase(0, name.find('/') + 1);
  return suggest(with_slash(pattern), candidates, "'sonde list tracepoint' shows this kernel's events");
}

Status Capture::filter_sched_events(const CaptureOptions& options) {
  std::vector<std::string> unfiltered;
  std::string complaint;
  size_t filtered = 0;
  for (const std::string& event : options.events) {
    if (!event.starts_with("sched/")) continue;
    const std::string file = fmt::format("events/{}/filter", event);
    Status set = instance_.set(file, options.sched_filter);
    if (!set && set.error().code != EINVAL) return set;
    if (set) {
      ++filtered;
      continue;
    }
    unfiltered.push_back(event);
    // The file now explains itself. A missing field is expected of some events, so any other complaint says more.
    const std::string text = SONDE_TRY(instance_.read(file));
    if (complaint.empty() || complaint == "Field not found") complaint = status_value(text, "parse_error");
  }
  if (filtered == 0 && unfiltered.empty())
    return usage_error("the filter is for sched events, and none is being traced")
        .with_hint("drop -s, or add one with -e");
  if (filtered == 0)
    return usage_error("the kernel rejects the filter '{}': {}", options.sched_filter,
                       complaint.empty() ? "invalid" : complaint)
        .with_hint("compare the events' fields, as in 'prev_comm == \"app\" || next_pid == 42'");
  for (const std::string& event : unfiltered)
    console_->warn(fmt::format("the filter names fields that {} lacks, so that is recorded in full", event));
  return {};
}

Status Capture::configure(const CaptureOptions& options) {
  SONDE_TRY(set_common_state(instance_, options.buffer_kb));
  // An instance has these two options, but on most kernels no files for them.
  SONDE_TRY(instance_.add("trace_options", "record-cmd\nrecord-tgid"));
  if (!options.tids.empty()) {
    SONDE_TRY(tracefs::check_pid_namespace());
    SONDE_TRY(instance_.set("options/event-fork", "1"));
    SONDE_TRY(instance_.set("set_event_pid", tracefs::id_lines(options.tids)));
  }
  if (!options.sched_filter.empty()) SONDE_TRY(filter_sched_events(options));
  const tracefs::Tracefs& tracefs = instance_.tracefs();
  SONDE_TRY(tracefs::load_format(tracefs, "ftrace", "print", formats_));
  // Without these, the kernel's constant strings show as addresses.
  if (const auto strings = tracefs.read("printk_formats")) formats_.add_strings(*strings);
  for (const std::string& event : options.events) {
    std::string_view name = event;
    const std::string_view system = take_until(name, '/');
    SONDE_TRY(tracefs::load_format(tracefs, system, name, formats_));
    Status enabled = instance_.add(fmt::format("events/{}/enable", event), "1");
    if (!enabled && !options.skip_failed_events) return enabled;
    if (!enabled) failed_events_.push_back(event);
  }
  return {};
}

Status Capture::borrow_markers(tracefs::Session& session, uint64_t buffer_kb) {
  // Since Linux 6.17 the kernel will copy them to us.
  if (instance_.has("options/copy_trace_marker")) return instance_.set("options/copy_trace_marker", "1");
  const tracefs::Buffer top = SONDE_TRY(session.borrow_top_level());
  const std::string size = tracefs::restorable_value("buffer_size_kb", SONDE_TRY(top.read("buffer_size_kb")));
  // Markers are few, and the buffer is never made smaller. Its size is no number where the CPUs' differ.
  const uint64_t needed_kb = std::min(buffer_kb, CaptureOptions::kDefaultBufferKb);
  SONDE_TRY(set_common_state(top, std::max(needed_kb, parse_integer<uint64_t>(size).value_or(0))));
  SONDE_TRY(top.set("tracing_on", "1"));
  marker_rings_.emplace(SONDE_TRY(tracefs::RingReader::open(top)));
  return {};
}

Result<Capture> Capture::open(tracefs::Session& session, CaptureOptions options, const Console& console) {
  std::sort(options.events.begin(), options.events.end());
  options.events.erase(std::unique(options.events.begin(), options.events.end()), options.events.end());
  Capture capture(SONDE_TRY(session.create_instance()), console);
  SONDE_TRY(capture.configure(options));
  capture.has_switches_ = std::ranges::count(options.events, "sched/sched_switch") > 0;
  console.debug("events: " + join(options.events, " "));
  capture.rings_.emplace(SONDE_TRY(tracefs::RingReader::open(capture.instance_)));
  if (options.markers)
    if (const Status borrowed = capture.borrow_markers(session, options.buffer_kb); !borrowed)
      console.warn("applications' markers will be missing: " + borrowed.error().message,
                   "they go to that buffer, so trace again when it is free");
  return capture;
}

Decoder& Capture::add_decoder(Trace& trace) { return trace.add_decoder(formats_, symbols_); }

Result<std::string> Capture::tracing_data() const {
  const tracefs::Tracefs& tracefs = instance_.tracefs();
  capture::TracingData data;
  for (const auto& [id, format] : formats_.formats)
    data.formats.push_back(
        {format.system, SONDE_TRY(tracefs.read(fmt::format("events/{}/{}/format", format.system, format.name)))});
  // A reader can do without these.
  data.page_header = tracefs.read("events/header_page").value_or("");
  data.printk_formats = tracefs.read("printk_formats").value_or("");
  return data.encode();
}

Status Capture::start() {
  if (marker_rings_) {
    // Markers from before now are no part of this trace.
    SONDE_TRY(marker_rings_->read_some([](uint32_t, std::string_view) {}));
    marker_stats_before_ = marker_rings_->stats();
  }
  SONDE_TRY(instance_.set("tracing_on", "1"));
  if (has_switches_) cause_a_switch_on_each_cpu();
  return {};
}

std::vector<int> Capture::descriptors() const {
  std::vector<int> all = rings_->descriptors();
  if (marker_rings_)
    for (const int fd : marker_rings_->descriptors()) all.push_back(fd);
  return all;
}

// Reading takes events away, so we stop before we take anyone else's.
void Capture::give_way() {
  const auto activity = marker_rings_ ? tracefs::top_level_activity(instance_.tracefs()) : std::nullopt;
  if (!activity) return;
  marker_rings_.reset();
  console_->warn(
      "applications' markers will be missing from here on: someone else has started to use the top-level trace buffer");
}

Result<bool> Capture::read_some(const PageHandler& handle) {
  const bool behind = !SONDE_TRY(rings_->read_some(std::bind_front(handle, kInstanceRing))).empty();
  give_way();
  if (!marker_rings_) return behind;
  const bool markers_behind = !SONDE_TRY(marker_rings_->read_some(std::bind_front(handle, kMarkerRing))).empty();
  return behind || markers_behind;
}

Status Capture::stop(const PageHandler& handle) {
  if (has_switches_) cause_a_switch_on_each_cpu();
  SONDE_TRY(instance_.add("tracing_on", "0"));
  // The top level stays on, so it is read only while it is behind, and not for ever.
  constexpr int kMostPasses = 64;
  for (int passes = 0; SONDE_TRY(read_some(handle)) && passes < kMostPasses; ++passes) continue;
  SONDE_TRY(rings_->read_rest(std::bind_front(handle, kInstanceRing)));
  stats_ = rings_->stats();
  const auto marker_stats = marker_rings_ ? marker_rings_->stats() : std::vector<tracefs::CpuStats>();
  for (size_t i = 0; i < std::min(marker_stats.size(), stats_.size()); ++i)
    stats_[i].overrun += marker_stats[i].lost() - std::min(marker_stats[i].lost(), marker_stats_before_[i].lost());
  rings_.reset();
  marker_rings_.reset();
  return {};
}

uint64_t Capture::lost() const {
  uint64_t total = 0;
  for (const tracefs::CpuStats& cpu : stats_) total += cpu.lost();
  return total;
}

}  // namespace sonde::timeline

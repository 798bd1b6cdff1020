#include "sonde/capture/event_set.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <span>
#include <thread>

#include "groups.h"
#include "negotiation.h"
#include "sonde/base/bytes.h"
#include "sonde/capture/limits.h"

namespace sonde::capture {
namespace {

constexpr int kAttachAttempts = 3;

bool includes(const std::vector<int>& cpus, int cpu) { return std::binary_search(cpus.begin(), cpus.end(), cpu); }

bool means_unsupported(int code) {
  return code == ENOENT || code == EOPNOTSUPP || code == EINVAL || code == ENXIO || code == ENODEV;
}

void restrict_to_user_space(Event& event) {
  event.attr.exclude_kernel = true;
  event.attr.exclude_hv = true;
  // Recent kernels refuse a kernel call chain even where no sample could have one.
  event.attr.exclude_callchain_kernel = (event.attr.sample_type & PERF_SAMPLE_CALLCHAIN) != 0;
  const bool has_modifiers = event.name.find('/') != std::string::npos ||
                             (!event.is_tracepoint() && event.name.find(':') != std::string::npos);
  event.name += has_modifiers ? "u" : ":u";
}

}  // namespace

bool is_supported(const Event& event, const Kernel& kernel) {
  perf_event_attr attr = event.attr;
  attr.disabled = true;
  attr.exclude_kernel = true;
  attr.exclude_hv = true;
  const Place place{.cpu = event.needs_cpu ? event.cpus.front() : kAnyCpu};
  if (kernel.open_event(attr, place)) return true;
  if (errno != EINVAL) return false;
  attr.exclude_guest = false;  // some PMUs cannot tell guests apart
  return static_cast<bool>(kernel.open_event(attr, place));
}

Result<EventSet> EventSet::open(std::vector<Event> events, const Target& target, Purpose purpose, bool start_on_exec,
                                Kernel kernel) {
  EventSet set;
  set.kernel_ = std::move(kernel);
  set.target_ = target;
  set.purpose_ = purpose;
  set.needs_anchors_ = target.inherit && (target.attaches() || !start_on_exec);
  for (Event& event : events) {
    perf_event_attr& attr = event.attr;
    attr.size = sizeof attr;
    attr.disabled = !event.follows_leader && !event.carries_stacks;
    attr.inherit = target.inherit && !event.per_cpu_only;
    attr.enable_on_exec = attr.disabled && target.child > 0 && !event.per_cpu_only && (start_on_exec || event.tracking);
    if (purpose == Purpose::kCount) attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    UniqueFd& cgroup = set.cgroups_.emplace_back();
    if (!event.cgroup.empty()) cgroup = SONDE_TRY(open_file(SONDE_TRY(cgroup_folder(event.cgroup)), O_RDONLY));
  }
  set.events_ = std::move(events);
  set.settled_.resize(set.events_.size());
  SONDE_TRY(set.open_all());
  return set;
}

Status EventSet::open_all() {
  const std::vector<int> online = SONDE_TRY(kernel_.online_cpus());
  for (const int cpu : target_.cpus)
    if (!includes(online, cpu))
      return fail("CPU {} is not online", cpu)
          .with_hint("the online CPUs are " + SONDE_TRY(read_trimmed(kernel_.cpu_root + "/online")));
  for (const int cpu : online) SONDE_TRY(open_place(kAnyTask, cpu));
  if (target_.system_wide()) return {};
  // A task's counters can be opened on an offline CPU, ready for its return.
  if (purpose_ == Purpose::kSample) return open_threads(SONDE_TRY(kernel_.present_cpus()));
  if (!target_.cpus.empty()) return open_threads(target_.cpus);
  return open_threads(is_opened_by_cpu() ? online : std::vector<int>{kAnyCpu});
}

bool EventSet::is_opened_by_cpu() const { return std::ranges::any_of(events_, &Event::needs_cpu); }

// A thread that is being created misses a request to enable its counters, as they are copied before the kernel lists
// them. To save time in a context switch, the kernel may then swap them with its creator's, and all later threads
// inherit them off. It never swaps those of a thread with one counter that is not inherited.
void EventSet::anchor(int tid) {
  perf_event_attr attr = software_event("dummy", PERF_COUNT_SW_DUMMY).attr;
  attr.size = sizeof attr;
  attr.disabled = true;
  attr.exclude_kernel = true;
  attr.exclude_hv = true;
  // Whatever refuses this will refuse the real counters too, and is explained there.
  if (UniqueFd fd = kernel_.open_event(attr, {tid, kAnyCpu})) anchors_.push_back(std::move(fd));
}

// All of a thread's counters, or none.
Status EventSet::open_thread(int tid, const std::vector<int>& cpus) {
  if (needs_anchors_) anchor(tid);
  const size_t before = counters_.size();
  for (const int cpu : cpus) {
    Status opened = open_place(tid, cpu);
    if (opened) continue;
    counters_.resize(before);
    return opened;
  }
  return {};
}

// A thread that begins meanwhile has inherited the events or not, and nothing says which. Opening them again could
// count it twice, so we start afresh instead.
Status EventSet::open_threads(const std::vector<int>& cpus) {
  const size_t kept = counters_.size();
  threads_ = SONDE_TRY(list_threads(target_));
  for (int attempt = 1;; ++attempt) {
    bool attached_any = false;
    for (const Thread& thread : threads_) {
      Status opened = open_thread(thread.tid, cpus);
      if (opened) {
        attached_any = true;
        continue;
      }
      const bool has_exited = opened.error().code == ESRCH;
      // Some of a user's processes, such as agents that hold keys, forbid tracing.
      const bool is_guarded = opened.error().code == EACCES && (target_.uid || target_.every_thread) && attached_any;
      if (!has_exited && !is_guarded) return opened;
    }
    if (!attached_any) return fail("the target exited before sonde could attach to it");
    if (target_.pids.empty() || !target_.inherit) return {};

    threads_in_doubt_ = 0;
    auto now = list_threads(target_);
    if (!now) return {};  // a process has exited since, which is no reason to give up what we have
    for (const Thread& thread : *now)
      if (!std::binary_search(threads_.begin(), threads_.end(), thread)) ++threads_in_doubt_;
    if (threads_in_doubt_ == 0) return {};
    threads_ = now.take();
    if (attempt == kAttachAttempts) return {};
    counters_.resize(kept);
    anchors_.clear();
  }
}

bool EventSet::belongs(const Event& event, int tid, int cpu) const {
  if ((tid == kAnyTask) != (target_.system_wide() || event.per_cpu_only)) return false;
  if (cpu == kAnyCpu || event.tracking) return true;
  return (event.cpus.empty() || includes(event.cpus, cpu)) && (target_.cpus.empty() || includes(target_.cpus, cpu));
}

Status EventSet::open_place(int tid, int cpu) {
  const size_t earlier = counters_.size();
  int group = kNoGroup;
  for (size_t index = 0; index < events_.size(); ++index) {
    Event& event = events_[index];
    if (!event.follows_leader) group = kNoGroup;
    if (!belongs(event, tid, cpu)) continue;
    if (event.follows_leader && group == kNoGroup) {  // its leader is not supported, so it leads
      event.attr.disabled = true;
      event.attr.enable_on_exec = events_[index - 1].attr.enable_on_exec;
    }
    auto fd = open_one(index, tid, cpu, group);
    if (!fd) {
      const int code = fd.error().code;
      if (code == EINVAL && split_weak_group(index)) {
        counters_.resize(earlier);
        return open_place(tid, cpu);
      }
      const bool cgroup_at_fault = code == ENOENT && cgroups_[index] && is_supported(event, kernel_);
      if (purpose_ == Purpose::kCount && means_unsupported(code) && !cgroup_at_fault) continue;
      if (cpu != kAnyCpu && means_unsupported(code) && !includes(SONDE_TRY(kernel_.online_cpus()), cpu)) return {};
      return fd.take_error();
    }
    const auto control = [&](unsigned long request, const void* argument) {
      return kernel_.control_event(fd->get(), request, reinterpret_cast<uintptr_t>(argument));
    };
    if (!event.filter.empty() && !control(PERF_EVENT_IOC_SET_FILTER, event.filter.c_str()))
      return usage_error("the kernel rejects the filter '{}' for {}", event.filter, event.name)
          .with_hint("use the fields in the tracepoint's format file, as in 'prev_pid == 1 && prev_state != 0'");
    // At once, since a child inherits only the program that is there when it forks.
    if (event.program >= 0 && !kernel_.control_event(fd->get(), PERF_EVENT_IOC_SET_BPF, event.program))
      return system_error(errno, "cannot attach a BPF program to '{}'", event.name);
    uint64_t id = 0;
    if (purpose_ == Purpose::kSample && !control(PERF_EVENT_IOC_ID, &id))
      return system_error(errno, "cannot identify '{}'", event.name);
    if (group == kNoGroup) group = fd->get();
    counters_.push_back({fd.take(), index, cpu, id, tid});
  }
  return {};
}

Result<UniqueFd> EventSet::open_one(size_t index, int tid, int cpu, int group) {
  Event& event = events_[index];
  const UniqueFd& cgroup = cgroups_[index];
  const Place place{cgroup ? cgroup.get() : tid, cpu, group, static_cast<bool>(cgroup)};
  const auto open = [&](const perf_event_attr& attr) { return kernel_.open_event(attr, place); };
  for (;;) {
    const perf_event_attr wanted = event.attr;
    UniqueFd fd = settled_[index] ? open(wanted) : open_what_is_allowed(event, open);
    if (fd) {
      settled_[index] = true;
      note_concessions(event, wanted);
      return fd;
    }
    const int code = errno;
    if (code == EMFILE && raise_soft_limit(RLIMIT_NOFILE)) continue;
    if (code == EMFILE && !anchors_.empty()) {
      anchors_.clear();
      needs_anchors_ = false;
      continue;
    }
    const bool may_leave_kernel =
        !settled_[index] && !wanted.exclude_kernel && !event.levels_chosen && !event.is_tracepoint();
    if ((code != EACCES && code != EPERM) || !may_leave_kernel) return explain_refusal(code, event, target_, kernel_);
    restrict_to_user_space(event);
    fell_back_ = true;
  }
}

void EventSet::note_concessions(const Event& event, const perf_event_attr& wanted) {
  if (wanted.precise_ip > 0 && event.attr.precise_ip == 0 && purpose_ == Purpose::kSample)
    concessions_.push_back(
        {fmt::format("'{}' cannot be precise here, so its samples fall a little after their cause", event.name), "",
         false});
  if (wanted.inherit && !event.attr.inherit && !event.follows_leader && !target_.system_wide())
    concessions_.push_back(
        {fmt::format("before Linux 6.12, '{}' with :S cannot follow new threads and processes", event.name),
         "use -a, or attach with -p once they have started"});
}

// False where the member is in no group that may be split. Topdown events stay with their leader.
bool EventSet::split_weak_group(size_t member) {
  if (!events_[member].follows_leader || !events_[member].in_weak_group || settled_[member]) return false;
  size_t leader = member;
  while (events_[leader].follows_leader) --leader;
  const size_t end = end_of_group(events_, leader);
  bool stays = is_topdown(events_[leader]);
  for (size_t index = leader; index < end; ++index) {
    Event& event = events_[index];
    event.in_weak_group = false;
    stays &= is_topdown(event);
    if (index == leader || stays) continue;
    event.follows_leader = false;
    event.attr.disabled = true;
    event.attr.enable_on_exec = events_[leader].attr.enable_on_exec;
    if (event.only_read) {  // it has to sample for itself now
      event.attr.freq = events_[leader].attr.freq;
      event.attr.sample_period = events_[leader].attr.sample_period;
    }
  }
  return true;
}

Status EventSet::add_cpu(int cpu) {
  const size_t earlier = counters_.size();
  // A CPU on its way down refuses events while it is still listed as online.
  if (Status opened = open_place(kAnyTask, cpu); !opened && opened.error().code != ENODEV) return opened;
  if (counters_.size() == earlier) return {};
  for (Counter& counter : std::span(counters_).first(earlier)) {
    if (counter.cpu != cpu || !counter.fd || !belongs(events_[counter.event], kAnyTask, cpu)) continue;
    SONDE_TRY(add_lost(counter, lost_by_closed_counters_));
    counter.fd.reset();
  }
  return {};
}

Status EventSet::enable(const Counter& counter) const {
  if (!counter.fd || kernel_.control_event(counter.fd.get(), PERF_EVENT_IOC_ENABLE, 0)) return {};
  return system_error(errno, "cannot enable '{}'", events_[counter.event].name);
}

// The request is repeated for the threads that a creator without an anchor() was making.
Status EventSet::enable_where(const std::function<bool(const Event&)>& is_wanted) const {
  constexpr std::chrono::milliseconds kTimeToCreateThread{1};
  const bool can_miss = target_.inherit && !target_.system_wide();
  std::vector<const Counter*> wanted;
  for (const Counter& counter : counters_)
    if (is_wanted(events_[counter.event])) wanted.push_back(&counter);
  for (const Counter* counter : wanted) SONDE_TRY(enable(*counter));
  if (!can_miss || wanted.empty()) return {};
  std::this_thread::sleep_for(kTimeToCreateThread);
  for (const Counter* counter : wanted) SONDE_TRY(enable(*counter));
  return {};
}

Status EventSet::enable_tracking() {
  return enable_where([](const Event& event) { return event.tracking && !event.attr.enable_on_exec; });
}

Status EventSet::enable() {
  return enable_where([](const Event& event) { return event.attr.disabled && !event.attr.enable_on_exec; });
}

// The others stop with their leader.
Status EventSet::disable() {
  return disable_where([](const Event& event) { return event.attr.disabled != 0; });
}

Status EventSet::set_running(bool is_on, std::string_view name) {
  const auto is_wanted = [&](const Event& event) {
    if (!name.empty()) return event.name == name || event.family == name;
    return event.attr.disabled && !event.tracking;
  };
  if (!name.empty() && std::ranges::none_of(events_, is_wanted)) return fail("there is no event '{}'", name);
  return is_on ? enable_where(is_wanted) : disable_where(is_wanted);
}

Status EventSet::disable_where(const std::function<bool(const Event&)>& is_wanted) const {
  for (const Counter& counter : counters_) {
    if (counter.fd && is_wanted(events_[counter.event]) &&
        !kernel_.control_event(counter.fd.get(), PERF_EVENT_IOC_DISABLE, 0))
      return system_error(errno, "cannot disable '{}'", events_[counter.event].name);
  }
  return {};
}

Status EventSet::add_lost(const Counter& counter, LostCounts& sum) const {
  if (events_[counter.event].carries_stacks) return {};
  const uint64_t lost = SONDE_TRY(read(counter)).lost;
  sum.all += lost;
  if (events_[counter.event].tracking) sum.by_tracking += lost;
  return {};
}

Result<EventSet::LostCounts> EventSet::read_lost() const {
  LostCounts lost = lost_by_closed_counters_;
  for (const Counter& counter : counters_)
    if (counter.fd) SONDE_TRY(add_lost(counter, lost));
  return lost;
}

Result<Reading> EventSet::read(const Counter& counter) const {
  const Event& event = events_[counter.event];
  constexpr size_t kMostFields = 5, kFieldsOfMember = 3;
  const bool is_group = event.attr.read_format & PERF_FORMAT_GROUP;
  std::string bytes((kMostFields + (is_group ? kFieldsOfMember * events_.size() : 0)) * sizeof(uint64_t), '\0');
  const ssize_t size = ::read(counter.fd.get(), bytes.data(), bytes.size());
  if (size < 0) return system_error(errno, "cannot read '{}'", event.name);
  // A pinned event that found no counter reads as empty, and so as never having run.
  ByteReader fields(std::string_view(bytes).substr(0, size));
  const auto field = [&](uint64_t format) { return event.attr.read_format & format ? fields.u64() : 0; };
  Reading reading;
  reading.value = fields.u64();  // of a group, how many members follow
  reading.enabled = field(PERF_FORMAT_TOTAL_TIME_ENABLED);
  reading.running = field(PERF_FORMAT_TOTAL_TIME_RUNNING);
  uint64_t id = 0;
  do {
    if (is_group) reading.value = fields.u64();
    id = field(PERF_FORMAT_ID);
    reading.lost = field(PERF_FORMAT_LOST);
  } while (is_group && id != counter.id && fields.ok());
  return reading;
}

}  // namespace sonde::capture

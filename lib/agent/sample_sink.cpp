#include "sample_sink.h"

#include "sonde/agent/owner.h"
#include "sonde/base/file.h"
#include "sonde/base/progress.h"
#include "sonde/base/text.h"

namespace sonde::agent {
namespace {

bool is_cut(const replay::Losses& of_stack) {
  const auto ends_so = [&](perfdata::StackEnd end) { return of_stack.stack_ends[static_cast<size_t>(end)] != 0; };
  return !ends_so(perfdata::StackEnd::kRoot) && !ends_so(perfdata::StackEnd::kUnknown);
}

}  // namespace

SampleSink::SampleSink(perfdata::Metadata metadata, const std::vector<profile::Label>& labels, Collector& collector,
                       Metrics& metrics)
    : metadata_(std::move(metadata)),
      replay_(metadata_, {.live = true, .runtime_frames = replay::RuntimeFrames::kInterpreterMarked}),
      collector_(collector),
      metrics_(metrics),
      users_labels_(labels.size()) {
  for (const profile::Label& label : labels) {
    labels_.push_back({label.key, label.value});
    has_users_service_ |= label.key == profile::kServiceLabel;
  }
}

uint64_t SampleSink::batch_bytes() const {
  constexpr uint64_t kBatchBytes = uint64_t{64} << 10;
  return kBatchBytes;
}

Status SampleSink::adopt(const perfdata::Chunk& chunk) {
  perfdata::for_each_record(chunk.records, [this](perfdata::Record record) {
    if (perfdata::decode_runtime_function(record)) ++runtime_functions_;
  });
  replay_.push(chunk);
  return {};
}

// The sample's own is that of the perf_event controller. Where that is of cgroup v1, which systemd leaves alone, or the
// cgroup was made out of our sight, the process is asked, if it is still there.
std::string SampleSink::cgroup_of(const replay::Sample& sample, const replay::CgroupNames& names) {
  constexpr uint64_t kTrustedFor = 5 * kNanosPerSecond;
  std::string path = names.path_of(sample.cgroup);
  if (path.starts_with('/') && path != "/") return path;
  if (sample.time >= cgroups_read_at_ + kTrustedFor) {
    cgroups_of_processes_.clear();
    cgroups_read_at_ = sample.time;
  }
  const auto [entry, added] = cgroups_of_processes_.try_emplace(sample.pid);
  if (added) entry->second = cgroup_in(read_file(fmt::format("/proc/{}/cgroup", sample.pid)).value_or(""));
  return entry->second.empty() && path == "/" ? path : entry->second;
}

std::string_view SampleSink::process_of(const replay::Sample& sample) {
  const replay::Task& thread = *sample.thread;
  if (thread.pid == thread.tid || thread.pid <= 0) return thread.name;
  const replay::Thread& first = replay_.machine().thread(thread.pid, thread.pid);
  return first.named ? replay_.comm(first.comm) : thread.name;
}

void SampleSink::take(const replay::Sample& sample, replay::BatchReader& reader) {
  const replay::Place leaf = reader.leaf(sample);
  std::span<const replay::Place> stack = reader.stack(sample);
  if (stack.empty()) stack = {&leaf, 1};
  const replay::Losses of_stack = reader.take_losses();
  ++metrics_.samples;
  if (is_cut(of_stack)) ++metrics_.cut_stacks;
  if (!replay::code_at(leaf).symbol) ++metrics_.unnamed_samples;

  const std::string cgroup = cgroup_of(sample, *reader.setting().cgroups);
  const bool is_kernel_thread = stack.back().kernel && sample.thread->user.end() == 0;
  const Owner owner = owner_of(process_of(sample), cgroup, is_kernel_thread);
  labels_.resize(users_labels_);
  if (!has_users_service_) labels_.push_back({profile::kServiceLabel, owner.service()});
  labels_.insert(labels_.end(), {{profile::kProcessLabel, owner.process},
                                 {profile::kCgroupLabel, owner.cgroup},
                                 {profile::kUnitLabel, owner.unit},
                                 {profile::kContainerLabel, owner.container}});
  const size_t of_process = labels_.size();
  labels_.insert(labels_.end(), {{profile::kCommLabel, sample.thread->name},
                                 {.key = profile::kPidLabel, .number = sample.pid},
                                 {.key = profile::kTidLabel, .number = sample.tid}});
  collector_.add({sample.time, sample.period, labels_, labels_.size() - of_process, stack}, of_stack);
  empty_round_ends_.clear();
}

void SampleSink::work(const replay::Batch& batch, replay::BatchReader& reader, unsigned /*slot*/, unsigned /*worker*/) {
  reader.read(
      batch, [&](const replay::Sample& sample) { take(sample, reader); },
      [](perfdata::Record, const replay::Sample&) {});
}

void SampleSink::deliver() {
  replay_.deliver(*this);
  const replay::Losses so_far = replay_.losses();
  const replay::Losses fresh = importers::losses_between(losses_told_, so_far);
  losses_told_ = so_far;
  metrics_.lost_samples += fresh.lost;
  metrics_.lost_task_records += fresh.lost_task_records + fresh.shed.task_records;
  metrics_.throttles += fresh.throttles;
  collector_.add_losses(fresh);
}

Status SampleSink::end_round() {
  // The records have been put in order already, so the replay need not hold them back for a round of its own.
  replay_.push({perfdata::finished_round_record(), nullptr});
  replay_.push({perfdata::finished_round_record(), nullptr});
  deliver();
  // Samples move time on. Where there are none, whatever was in the rings a few rounds ago would have come by now.
  constexpr size_t kRoundsOnTheWay = 3;
  empty_round_ends_.push_back(monotonic_nanos());
  if (empty_round_ends_.size() <= kRoundsOnTheWay) return {};
  collector_.advance(empty_round_ends_.front());
  empty_round_ends_.pop_front();
  return {};
}

Status SampleSink::finish() {
  replay_.end_input();
  deliver();
  return {};
}

}  // namespace sonde::agent

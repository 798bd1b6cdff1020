// A recording of made-up events in the formats of sonde's own program. Times are in milliseconds.
#pragma once

#include <cstring>
#include <variant>

#include "sonde/base/text.h"
#include "sonde/bpf/sched_events.h"
#include "sonde/record/replay_sink.h"
#include "sonde/sched/view.h"
#include "test_support.h"

namespace sonde::sched {

class MadeUpSchedule {
 public:
  static constexpr int64_t kRunnable = 0, kAsleep = 1, kInIo = 2, kDead = 16, kInInterrupt = 8;
  static constexpr int32_t kFirstUntraced = 100, kFirstBrief = 1000;
  using Values = std::map<std::string, std::variant<int64_t, std::string>>;

  MadeUpSchedule() {
    for (const capture::Event& fed : bpf::sched_program().events) {
      perfdata::Event event{.name = fed.name, .ids = {metadata_.events.size() + 1}};
      event.attr.sample_id_all = true;
      event.attr.sample_type =
          PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_RAW;
      metadata_.events.push_back(event);
    }
    bpf::describe_sched_events(metadata_, tracing_);
    for (const auto& format : tracing_.formats)
      formats_.push_back(testing::must(tracefs::EventFormat::parse("sched", format.text)));
    metadata_.tracing_data = tracing_.encode();
    metadata_.cpus_online = 2;
  }

  std::map<int32_t, std::string> names{{0, "swapper"}, {1, "one"}, {2, "two"}, {3, "two"}};

  void change(int64_t time, int32_t cpu, int32_t from, int64_t state, int32_t to, Values more = {}) {
    more.insert({{"prev_pid", from},
                 {"prev_comm", name_of(from)},
                 {"prev_state", state},
                 {"common_prev_tgid", pid_of(from)},
                 {"next_pid", to},
                 {"next_comm", name_of(to)},
                 {"common_next_tgid", pid_of(to)}});
    add("sched_switch", time, cpu, more);
  }
  void wake(int64_t time, int32_t cpu, int32_t tid, int32_t waker, int64_t flags = 0, int64_t turns = 0) {
    add("sched_wakeup", time, cpu,
        {{"pid", tid},
         {"comm", name_of(tid)},
         {"target_cpu", cpu},
         {"common_waker_pid", waker},
         {"common_waker_comm", name_of(waker)},
         {"common_waker_flags", flags},
         {"common_turns", turns}});
  }
  void charge(int64_t time, int32_t tid, int64_t millis) {
    add("sched_stat_runtime", time, 0, {{"pid", tid}, {"runtime", nanos(millis)}});
  }
  void migrate(int64_t time, int32_t tid, int32_t from, int32_t to) {
    add("sched_migrate_task", time, to, {{"pid", tid}, {"orig_cpu", from}, {"dest_cpu", to}});
  }
  void lose(int64_t time, uint64_t count) {
    perfdata::append_loss(records_, layout(), perfdata::LossKind::kKernel, count,
                          {.time = static_cast<uint64_t>(nanos(time)), .id = 1});
  }
  // FORK or EXIT.
  void task(int64_t time, uint32_t type, int32_t tid) {
    const auto when = static_cast<uint64_t>(nanos(time));
    std::string body(bytes_of(perfdata::TaskRecord{tid, 1, tid, 1}));
    append_bytes(body, when);
    layout().append_record(records_, type, 0, body, {.time = when, .id = 1});
  }
  // On CPU 1, each waits 1 ms, runs 2 ms and exits. Returns the time after the last.
  int64_t add_brief_threads(int64_t time, int32_t count) {
    for (int32_t tid = kFirstBrief; tid < kFirstBrief + count; ++tid, time += 4) {
      wake(time, 1, tid, 1);
      change(time + 1, 1, 0, kRunnable, tid);
      change(time + 3, 1, tid, kDead, 0);
    }
    return time;
  }
  static int64_t nanos(int64_t millis) { return millis * static_cast<int64_t>(kNanosPerMilli); }

  // The lines that it prints, with single spaces between their words, and without rules.
  template <typename Shown, typename Options>
  std::vector<std::string> show(const Options& options, const ViewOptions& view = {}) const {
    Output out;
    Shown shown(view, options, out);
    record::ReplaySink sink(metadata_, {}, shown);
    testing::must(shown.begin(sink.replay(), ""));
    shown.start();
    testing::must(sink.write(records_));
    testing::must(sink.finish());
    shown.finish({});
    std::vector<std::string> lines;
    for (const std::string_view line : split(out.buffer(), '\n')) {
      const std::vector<std::string_view> words = split(line, ' ');
      if (!words.empty() && !words[0].starts_with("---")) lines.push_back(join({words.begin(), words.end()}, " "));
    }
    return lines;
  }

 private:
  perfdata::SampleLayout layout() const { return perfdata::SampleLayout(metadata_.events[0].attr); }
  static int32_t pid_of(int32_t tid) { return tid < kFirstUntraced || tid >= kFirstBrief ? tid : -1; }
  std::string name_of(int32_t tid) const { return names.contains(tid) ? names.at(tid) : "other"; }

  void add(const std::string& name, int64_t time, int32_t cpu, const Values& values) {
    constexpr size_t kRawBytes = 124;
    const size_t event =
        std::ranges::find(metadata_.events, "sched:" + name, &perfdata::Event::name) - metadata_.events.begin();
    std::string raw(kRawBytes, '\0');
    for (const auto& [key, value] : values) {
      const tracefs::Field& field = *formats_[event].field(key);
      if (const auto* text = std::get_if<std::string>(&value))
        raw.replace(field.offset, text->size(), *text);
      else
        std::memcpy(&raw[field.offset], &std::get<int64_t>(value), field.size);
    }
    perfdata::Sample sample{
        .pid = 0, .tid = 0, .cpu = cpu, .time = static_cast<uint64_t>(nanos(time)), .id = event + 1};
    sample.raw = raw;
    layout().append_sample(records_, sample);
  }

  perfdata::Metadata metadata_;
  capture::TracingData tracing_;
  std::vector<tracefs::EventFormat> formats_;
  std::string records_;
};

}  // namespace sonde::sched

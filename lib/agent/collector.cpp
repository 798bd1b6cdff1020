#include "sonde/agent/collector.h"

#include <algorithm>
#include <cstdlib>

#include "sonde/base/clock_time.h"
#include "sonde/base/progress.h"
#include "sonde/base/text.h"

namespace sonde::agent {

// Of several readings it takes the one in which the thread was least held up.
int64_t wall_clock_lead() {
  constexpr int kReadings = 3;
  int64_t lead = INT64_MIN;
  for (int reading = 0; reading < kReadings; ++reading) {
    const uint64_t wall = wall_nanos();
    lead = std::max(lead, static_cast<int64_t>(wall - monotonic_nanos()));
  }
  return lead;
}

void Collector::for_each_window(const std::function<void(Window&)>& visit) {
  visit(*interval_);
  for (const std::weak_ptr<Window>& asked : asked_)
    if (const std::shared_ptr<Window> window = asked.lock()) visit(*window);
}

void Collector::open_interval(uint64_t from) {
  // NTP slews both clocks alike, so any less than this is an error of reading them.
  constexpr int64_t kLeastStep = 20 * kNanosPerMilli;
  if (const int64_t lead = options_.clock_lead(); std::abs(lead - clock_lead_) >= kLeastStep) {
    console_.note(fmt::format("the clock has stepped by {:+.3f} s, and files carry the new time from now on",
                              static_cast<double>(lead - clock_lead_) / kNanosPerSecond));
    ++metrics_.clock_steps;
    clock_lead_ = lead;
  }
  interval_ = std::make_unique<Window>();
  interval_->from = from;
  interval_->until = from + options_.interval_nanos - (from + clock_lead_) % options_.interval_nanos;
  interval_->clock_lead = clock_lead_;
}

std::string Collector::encode(Window& window) const {
  exporters::pprof::Facts facts = cpu_time_facts(options_.period_nanos);
  facts.start_nanos = window.from + window.clock_lead;
  facts.duration_nanos = window.until - window.from;
  window.notes.version = options_.version;
  window.notes.unwinder = unwinder_;
  const std::vector<std::string> comments = window.notes.comments();
  facts.comments.assign(comments.begin(), comments.end());
  return std::move(window.tally).encode(facts);
}

void Collector::close_interval() {
  const uint64_t start = (interval_->from + interval_->clock_lead) / kNanosPerMilli;
  const uint64_t end = (interval_->until + interval_->clock_lead + kNanosPerMilli - 1) / kNanosPerMilli;
  options_.on_interval({start, static_cast<uint32_t>(end - start), encode(*interval_)});
}

void Collector::close_until(uint64_t time) {
  while (interval_->until <= time) {
    close_interval();
    open_interval(interval_->until);
  }
  std::erase_if(asked_, [&](const std::weak_ptr<Window>& asked) {
    const std::shared_ptr<Window> window = asked.lock();
    if (window && window->until > time) return false;
    if (window) window->profile.set_value(encode(*window));
    return true;
  });
}

void Collector::start(uint64_t now, std::string unwinder) {
  const std::lock_guard lock(mutex_);
  unwinder_ = std::move(unwinder);
  if (!interval_) {
    clock_lead_ = options_.clock_lead();
    open_interval(now);
    return;
  }
  for_each_window([&](Window& window) {
    window.tally.forget_places();
    window.notes.unsampled_millis += (now - paused_at_) / kNanosPerMilli;
  });
}

void Collector::add(const LabelledSample& sample, const replay::Losses& of_stack) {
  const std::lock_guard lock(mutex_);
  close_until(sample.time);
  for_each_window([&](Window& window) {
    const bool is_interval = &window == interval_.get();
    if (!is_interval && sample.time < window.from) return;
    const size_t labels = sample.labels.size() - (is_interval ? 0 : sample.thread_labels);
    window.tally.add(sample.labels.first(labels), sample.stack, sample.nanos);
    window.notes.losses += of_stack;
  });
}

void Collector::add_losses(const replay::Losses& losses) {
  const std::lock_guard lock(mutex_);
  for_each_window([&](Window& window) { window.notes.losses += losses; });
}

void Collector::advance(uint64_t time) {
  const std::lock_guard lock(mutex_);
  close_until(time);
}

void Collector::pause(uint64_t now) {
  const std::lock_guard lock(mutex_);
  paused_at_ = now;
  close_until(now);
}

void Collector::finish() {
  const std::lock_guard lock(mutex_);
  if (!interval_) return;
  for_each_window([&](Window& window) { window.until = std::max(paused_at_, window.from + 1); });
  close_interval();
  for (const std::weak_ptr<Window>& asked : std::exchange(asked_, {}))
    if (const std::shared_ptr<Window> window = asked.lock()) window->profile.set_value(encode(*window));
  interval_.reset();
}

std::shared_ptr<Collector::Window> Collector::ask(uint64_t now, uint64_t nanos) {
  const std::lock_guard lock(mutex_);
  if (!interval_) return nullptr;
  auto window = std::make_shared<Window>();
  window->from = now;
  window->until = now + nanos;
  window->clock_lead = clock_lead_;
  asked_.push_back(window);
  return window;
}

}  // namespace sonde::agent

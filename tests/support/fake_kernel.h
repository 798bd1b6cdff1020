// A kernel for capture::Kernel: each event is a memfd, from which its ring is mapped and its counts are read, and sysfs
// is a temporary folder.
#pragma once

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <deque>
#include <map>
#include <set>

#include "sonde/base/bytes.h"
#include "sonde/base/text.h"
#include "sonde/capture/kernel.h"
#include "sonde/capture/limits.h"
#include "test_support.h"

namespace sonde::testing {

class FakeKernel {
 public:
  struct Event {
    perf_event_attr attr;
    capture::Place place;
    uint64_t id;
    bool enabled = false;
    bool dead = false;      // its CPU has been offline
    Event* ring = nullptr;  // where its records go
    Mapping memory;         // of the event that owns a ring
    const Event* leader = nullptr;
    int fd = -1;
    ino_t inode = 0;

    bool is_open() const {
      struct stat status {};
      return ::fstat(fd, &status) == 0 && status.st_ino == inode;
    }
  };

  explicit FakeKernel(int cpus) {
    sysfs_.write("present", fmt::format("0-{}", cpus - 1));
    for (int cpu = 0; cpu < cpus; ++cpu) set_online(cpu, true);
  }

  capture::Kernel kernel() {
    return {[this](const perf_event_attr& attr, const capture::Place& place) { return open(attr, place); },
            [this](int fd, unsigned long request, uintptr_t argument) { return control(fd, request, argument); },
            sysfs_.path()};
  }

  // Until set_online(), events can be opened there, and are dead.
  void begin_bringing_up(int cpu) {
    sysfs_.write(fmt::format("cpu{}/topology/core_id", cpu), "0");
    on_the_way_ = cpu;
  }

  void set_online(int cpu, bool online) {
    on_the_way_.reset();
    const std::string folder = fmt::format("cpu{}/topology", cpu);
    if (online) {
      online_.insert(cpu);
      sysfs_.write(folder + "/core_id", "0");
    } else {
      online_.erase(cpu);
      // It is kept under another name, so that the next one cannot get its inode.
      std::filesystem::rename(sysfs_.path() + '/' + folder, fmt::format("{}/gone{}", sysfs_.path(), events.size()));
      for (Event& event : events)
        if (event.place.cpu == cpu && event.place.task == capture::kAnyTask) event.dead = true;
    }
    std::vector<std::string> numbers;
    numbers.reserve(online_.size());
    for (const int number : online_) numbers.push_back(std::to_string(number));
    sysfs_.write("online", join(numbers, ","));
  }

  // The newest event of this config that is running on the CPU, or null.
  Event* running(int cpu, uint64_t config) {
    for (auto event = events.rbegin(); event != events.rend(); ++event)
      if (event->place.cpu == cpu && event->attr.config == config && event->enabled && !event->dead) return &*event;
    return nullptr;
  }

  static void emit(const Event& event, std::string_view records) {
    const Mapping& memory = event.ring->memory;
    auto& control = *reinterpret_cast<perf_event_mmap_page*>(memory.data());
    const size_t page = capture::page_size();
    const size_t size = memory.size() - page;
    if (control.data_head - control.data_tail + records.size() > size) throw std::runtime_error("the ring is full");
    for (const char byte : records) {
      memory.data()[page + control.data_head % size] = byte;
      ++control.data_head;
    }
  }

  // The errno with which to refuse an event, or 0.
  std::function<int(const perf_event_attr&)> refusal = [](const perf_event_attr&) { return 0; };
  // The words that the first read of an event gives, or each read of a sampling event.
  std::function<std::vector<uint64_t>(const Event&)> reading = [](const Event&) { return std::vector<uint64_t>(); };
  std::deque<Event> events;

 protected:
  // As `refusal`, knowing the place too.
  std::function<int(const perf_event_attr&, const capture::Place&)> check_ = [](auto&, auto&) { return 0; };

  const TempDir& sysfs() const { return sysfs_; }
  const Event* leader_at(const capture::Place& place) const {
    return place.group == capture::kNoGroup ? nullptr : by_fd_.at(place.group);
  }

 private:
  UniqueFd open(const perf_event_attr& attr, const capture::Place& place) {
    const bool needs_online_cpu = place.task == capture::kAnyTask && place.cpu != on_the_way_;
    int code = needs_online_cpu && !online_.contains(place.cpu) ? ENODEV : refusal(attr);
    if (code == 0) code = check_(attr, place);
    if (code != 0) {
      errno = code;
      return {};
    }
    UniqueFd fd(::memfd_create("event", MFD_CLOEXEC));
    Event& event = events.emplace_back(Event{attr, place, events.size() + 1});
    event.dead = place.task == capture::kAnyTask && place.cpu == on_the_way_;
    event.leader = leader_at(place);
    event.fd = fd.get();
    struct stat status {};
    if (::fstat(fd.get(), &status) != 0) throw std::runtime_error("cannot make an event");
    event.inode = status.st_ino;
    by_fd_[fd.get()] = &event;
    if (attr.watermark) {
      const size_t size = capture::page_size() + size_t{4} * attr.wakeup_watermark;
      if (::ftruncate(fd.get(), static_cast<off_t>(size)) != 0) throw std::runtime_error("cannot size a ring");
      event.memory = must(Mapping::create(fd.get(), size, PROT_READ | PROT_WRITE, MAP_SHARED));
      return fd;
    }
    std::vector<uint64_t> words = reading(event);
    // A sampling event is read at each loss, always with room for the longest reading.
    constexpr size_t kLongestReading = 5, kMostReads = 8;
    if (attr.sample_period) words.resize(kLongestReading);
    for (size_t read = 0; read < (attr.sample_period ? kMostReads : 1); ++read)
      for (const uint64_t word : words) must(write_all(fd.get(), bytes_of(word)));
    ::lseek(fd.get(), 0, SEEK_SET);
    return fd;
  }

  bool control(int fd, unsigned long request, uintptr_t argument) {
    Event& event = *by_fd_.at(fd);
    if (request == PERF_EVENT_IOC_ID) *reinterpret_cast<uint64_t*>(argument) = event.id;
    if (request == PERF_EVENT_IOC_SET_OUTPUT) event.ring = by_fd_.at(static_cast<int>(argument));
    if (request == PERF_EVENT_IOC_ENABLE) event.enabled = true;
    if (request == PERF_EVENT_IOC_DISABLE) event.enabled = false;
    return true;
  }

  TempDir sysfs_;
  std::set<int> online_;
  std::optional<int> on_the_way_;
  std::map<int, Event*> by_fd_;
};

}  // namespace sonde::testing

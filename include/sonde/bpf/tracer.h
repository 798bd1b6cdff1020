// Loads one of our BPF programs, tells it whom to trace, and connects it to a sampler's rings.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include <functional>
#include "sonde/base/result.h"
#include "sonde/bpf/object.h"
#include "sonde/bpf/outputs.h"
#include "sonde/capture/sampler.h"
#include "sonde/perfdata/records.h"

struct bpf_program;

namespace sonde::bpf {

class KernelUnwinder;

struct Program {
  std::string_view object;                  // an ELF file
  std::string_view object_with_stacks;      // the same, with the kernel unwinder in it
  std::vector<capture::Event> events;       // those that it writes to
  std::vector<capture::Event> tracepoints;  // for a program that names none itself
  uint32_t option = 0;                      // its own to interpret
  // Above 0, the program writes to a ring of its own of this size, and drain() makes the samples. That costs the traced
  // task far less, but gives no stacks, heeds no -C or -G, and uses the monotonic clock.
  uint64_t direct_ring_bytes = 0;
  // In a PID namespace, tasks outside it have no ids. One that must tell all tasks apart takes the host's instead.
  bool needs_every_id = false;
  // For a program with constants or maps of its own: called on the object before and after it is loaded.
  std::function<Status(bpf_object&)> before_loading, after_loading;
  // For one that runs at kprobes or uprobes: sets them, and returns the links that keep them.
  std::function<Result<std::vector<UniqueFd>>(bpf_object&, const std::vector<capture::Thread>&)> set_probes;
};

// Writes the id of each traced thread that is woken, as its event's raw data.
Program wakeup_program();

class Tracer {
 public:
  // Nothing is traced until attach(). With an `unwinder`, it is the object with stacks that is loaded.
  static Result<Tracer> load(const Program& program, const capture::Target& target,
                             const KernelUnwinder* unwinder = nullptr);

  // The program's events are the sampler's from `first_event` on.
  Status attach(const capture::Sampler& sampler, size_t first_event);
  // In its place, for a program that writes to no sampler. `threads` are the target's.
  Status follow(const capture::Target& target, const std::vector<capture::Thread>& threads);
  // Points the program at the sampler's counters again, after a CPU has come online.
  Status reconnect(const capture::Sampler& sampler) { return outputs_.connect(sampler); }
  // The samples in the direct ring, which wakes nobody: call it every few milliseconds. Valid until the next call.
  Result<std::string_view> drain();
  bool is_direct() const { return direct_ != nullptr; }
  // What could not be reported since the last call, other than for a full ring of the sampler's.
  Result<uint64_t> take_dropped();
  // The descriptor of one of its maps.
  int map(const char* name) const;

 private:
  struct Direct {
    static int add_sample(void* direct, void* data, size_t size);

    struct Event {
      perfdata::SampleLayout layout;
      uint64_t id;
    };

    std::vector<Event> events;
    std::string samples;
    std::unique_ptr<ring_buffer, Release> ring;
  };

  Tracer() = default;
  Status mark(int pid, uint64_t state);
  Status mark_target(const capture::Target& target, const std::vector<capture::Thread>& threads);
  Status attach_to_tracepoints(bpf_program& program);

  Object object_;
  std::vector<capture::Event> tracepoints_;
  std::vector<UniqueFd> tracepoint_holders_;
  std::vector<std::unique_ptr<bpf_link, Release>> links_;
  decltype(Program::set_probes) set_probes_;
  std::vector<UniqueFd> probe_links_;
  std::unique_ptr<Direct> direct_;
  uint64_t dropped_ = 0;  // as of the last take_dropped()
  Outputs outputs_;
};

// An event for a program to write to.
capture::Event output_event(std::string name);

}  // namespace sonde::bpf

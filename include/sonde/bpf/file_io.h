// Traces reads and writes of files with a BPF program, and presents them as tracepoints that no kernel has.
#pragma once

#include <memory>
#include <vector>

#include "sonde/capture/description.h"
#include "sonde/capture/sampler.h"

struct bpf_object;
struct bpf_link;

namespace sonde::bpf {

// Fails, saying what is missing, unless the kernel has BTF and this process may load tracing programs.
Status check_requirements();

class FileIoTracer {
 public:
  // The events that the program writes to: reads, writes and failures. They must be a sampler's first.
  static std::vector<capture::Event> events();
  // Turns those events, as a recording lists them, into tracepoints, and adds their formats.
  static void describe(perfdata::Metadata& metadata, capture::TracingData& tracing);

  // Loads the program, and unloads it again without attaching it.
  static Status try_loading();
  // Traces the sampler's target. Without `all_files`, only regular files.
  static Result<FileIoTracer> attach(const capture::Sampler& sampler, bool all_files);
  // Points the program at the sampler's counters again, after a CPU has come online.
  Status connect(const capture::Sampler& sampler);
  // Calls that could not be reported, other than for a full ring.
  Result<uint64_t> dropped() const;

 private:
  struct Release {
    void operator()(bpf_object* object) const;
    void operator()(bpf_link* link) const;
  };

  FileIoTracer() = default;
  Status load(const capture::Target& target, bool all_files);
  Status mark(int pid, uint64_t state);
  Status mark_target(const capture::EventSet& set);
  int map(const char* name) const;

  std::unique_ptr<bpf_object, Release> object_;
  std::vector<std::unique_ptr<bpf_link, Release>> links_;
  uint32_t cpu_count_ = 0;
};

}  // namespace sonde::bpf

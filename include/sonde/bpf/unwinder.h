// The kernel unwinder's maps and its program for samples. Tracers whose programs unwind share those maps.
#pragma once

#include <memory>

#include "sonde/bpf/object.h"
#include "sonde/bpf/outputs.h"
#include "sonde/bpf/python_table.h"
#include "sonde/bpf/rule_table.h"
#include "sonde/capture/sampler.h"

namespace sonde::bpf {

struct Program;

// The program that unwinds for these tracepoints. It has no events of its own.
Program tracepoint_unwinder_program(std::vector<capture::Event> tracepoints);
// The event through which reports of stacks reach the rings.
capture::Event stack_report_event();

class KernelUnwinder {
 public:
  // On AArch64 it has never been run, so there it must be asked for.
#if defined(__x86_64__)
  static constexpr bool kIsDefault = true;
#else
  static constexpr bool kIsDefault = false;
#endif

  // Fails, saying why, where the privileges or the kernel do not allow it.
  static Result<std::unique_ptr<KernelUnwinder>> load();

  // For capture::Event::program. It suits any event but a tracepoint.
  int sample_program() const { return sample_program_; }
  // Has a program that is not loaded yet use our maps.
  Status share_maps(bpf_object& object) const;
  // Gives the programs the sampler's stack window, and the counters of its stack_report_event(). Call it again when a
  // CPU comes online.
  Status connect(const capture::Sampler& sampler);
  // The index of that event, once connected.
  size_t report_event() const { return outputs_.first_event; }
  // Tells the programs that the rings have room again.
  void end_round();

  RuleTable& rules() { return rules_; }
  PythonTable& python() { return python_; }
  // The kernel memory that each CPU takes, beside its ring.
  static uint64_t bytes_per_cpu();

 private:
  KernelUnwinder(UniqueFd rules, Mapping memory, uint32_t cpu_count);

  UniqueFd rule_map_, walk_map_, report_map_;
  Mapping rule_memory_;
  RuleTable rules_;
  PythonTable python_;
  Object object_;
  int sample_program_ = -1;
  Outputs outputs_;
};

}  // namespace sonde::bpf

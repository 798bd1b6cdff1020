// The kernel reports only what happens after events open. These make the records for what was there already.
#pragma once

#include <span>
#include <string>

#include "sonde/base/kallsyms.h"
#include "sonde/capture/target.h"
#include "sonde/perfdata/records.h"

namespace sonde::capture {

class Synthesizer {
 public:
  // `id` is one of the first event's.
  Synthesizer(const perfdata::SampleLayout& layout, uint64_t id) : layout_(layout), id_(id) {}

  // The kernel's and its modules' maps. Empty where their addresses are hidden from us.
  std::string kernel(const std::string& kallsyms = kKallsymsPath) const;
  // The names of some threads of one process, and its maps: those of code, and with `data` the rest too.
  // A process that has gone gives nothing.
  std::string process(std::span<const Thread> threads, bool data = false, bool with_maps = true) const;
  std::string name(Thread thread, std::string_view comm) const;
  std::string namespaces(Thread thread) const;
  // The id and path of every cgroup. Empty where no cgroup file system is mounted.
  std::string cgroups() const;
  // From the text of /proc/PID/maps.
  std::string maps(int pid, std::string_view text, bool data) const;

 private:
  void append_kernel_map(std::string& out, uint64_t start, uint64_t size, uint64_t offset, std::string_view name) const;

  perfdata::SampleLayout layout_;
  uint64_t id_;
};

}  // namespace sonde::capture

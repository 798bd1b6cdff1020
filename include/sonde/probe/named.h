// Named probes: those that are defined in tracefs, where they stay as tracepoints until they are deleted.
#pragma once

#include <string>
#include <vector>

#include "sonde/probe/probe.h"
#include "sonde/tracefs/mount.h"

namespace sonde::probe {

// A line of kprobe_events or uprobe_events. An event has one for each of its places.
struct Definition {
  std::string group, event;
  bool is_kernel = false, is_return = false;
  std::string place;  // "function+4", or "/path:0x1234" with "(0x5678)" after it for a semaphore
  std::vector<std::string> arguments;

  std::string name() const { return group + ':' + event; }
  std::string text() const;
};

Result<std::vector<Definition>> definitions_of(const Probe& probe);
// Lines of other kinds are passed over.
std::vector<Definition> parse_definitions(std::string_view text, bool is_kernel);

class NamedProbes {
 public:
  explicit NamedProbes(tracefs::Tracefs tracefs) : tracefs_(std::move(tracefs)) {}

  Result<std::vector<Definition>> list() const;
  // Fails where one of the names is in use. With `renames`, it makes them unique instead.
  Status claim_names(std::vector<Probe>& probes, bool renames) const;
  // All of them, or none.
  Status add(const std::vector<Definition>& definitions) const;
  // With all of its places.
  Status remove(const Definition& definition) const;

 private:
  Status write(bool is_kernel, const std::string& line) const;
  std::string last_complaint(const Definition& definition) const;

  tracefs::Tracefs tracefs_;
};

}  // namespace sonde::probe

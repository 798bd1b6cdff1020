// A performance monitoring unit as sysfs describes it: its type, its CPUs, its fields and its named events.
#pragma once

#include <string>
#include <vector>

#include "sonde/capture/event.h"

namespace sonde::capture {

class Pmu {
 public:
  static Result<Pmu> load(const std::string& root, const std::string& name);
  static std::vector<Pmu> load_all(const std::string& root);
  // One for each type of core on a hybrid CPU, and none on any other.
  static std::vector<Pmu> load_hybrid(const std::string& root);

  const std::string& name() const { return name_; }
  uint32_t type() const { return type_; }
  bool is_core() const { return is_core_; }
  // By "cpu_atom" or just "atom".
  bool is_core_type(std::string_view type) const {
    return is_core_ && (name_ == type || name_ == "cpu_" + std::string(type));
  }
  const std::vector<int>& cpus() const { return cpus_; }
  // The terms that an event's name stands for.
  Result<std::string> encoding_of(std::string_view event) const;
  std::vector<std::string> event_names() const;
  bool has_event(std::string_view name) const;

  // An event of this PMU with every field at 0.
  Event blank_event() const;
  // Applies "field=value", "field" or the name of an event.
  Status apply(std::string_view term, Event& event) const;

 private:
  Status set_field(std::string_view term, Event& event) const;
  Status apply_named_event(std::string_view name, Event& event) const;

  std::string name_;
  std::string folder_;
  uint32_t type_ = 0;
  std::vector<int> cpus_;
  bool is_core_ = false;
  bool is_uncore_ = false;
};

// Decimal, or hexadecimal after "0x".
std::optional<uint64_t> parse_term_value(std::string_view text);

}  // namespace sonde::capture

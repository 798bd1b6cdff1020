// The labels that the samples of a pprof profile carry, as sonde writes them.
#pragma once

#include <string>
#include <string_view>

namespace sonde::profile {

struct Label {
  std::string key, value;
};

// These are sort keys too, under the same names.
constexpr std::string_view kHostLabel = "host", kServiceLabel = "service", kProcessLabel = "process",
                           kCgroupLabel = "cgroup", kUnitLabel = "unit", kContainerLabel = "container";
// These go into a Context's own fields.
constexpr std::string_view kCommLabel = "comm", kPidLabel = "pid", kTidLabel = "tid";

// sonde's name for a key that other tools, and `sonde convert`, spell otherwise.
constexpr std::string_view usual_label_key(std::string_view key) {
  if (key == "hostname") return kHostLabel;
  return key == "service_name" ? kServiceLabel : key;
}

constexpr bool is_thread_label(std::string_view key) {
  return key == kCommLabel || key == kPidLabel || key == kTidLabel;
}

// Whether the agent works it out for each sample.
constexpr bool is_process_label(std::string_view key) {
  return is_thread_label(key) || key == kProcessLabel || key == kCgroupLabel || key == kUnitLabel ||
         key == kContainerLabel;
}

constexpr bool is_users_label(std::string_view key) {
  return !is_process_label(key) && key != kHostLabel && key != kServiceLabel;
}

}  // namespace sonde::profile

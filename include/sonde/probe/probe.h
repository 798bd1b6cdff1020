// A probe once it has been looked up: where it goes, and how its arguments are fetched there.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "sonde/base/notice.h"
#include "sonde/probe/fetch.h"
#include "sonde/probe/image.h"
#include "sonde/probe/spec.h"

namespace sonde::probe {

struct Site {
  std::string symbol;   // of the kernel, with "MODULE:" before a module's
  uint64_t offset = 0;  // from that, or in the program's file
  uint64_t semaphore_offset = 0;
  std::vector<Fetch> values;  // one for each field
};

struct Probe {
  std::string group, event;
  std::string path;  // empty for the kernel
  uint16_t machine = 0;
  bool is_return = false;
  std::vector<std::string> fields;  // a name may be empty
  std::vector<Site> sites;

  std::string name() const { return group + ':' + event; }
};

struct SearchLimits {
  static constexpr size_t kUsualMost = 128;  // as in perf

  size_t most_places = kUsualMost;
  bool inlined = true;
};

enum class Arguments {
  kAsWritten,  // as perf has them: a marker has all of its own unless some are named
  kHelpful,    // besides, every field has a name, and a return has its value, of its type
  kNone,
};

// One for each function or marker that the spec stands for, or one for all where it names the event.
Result<std::vector<Probe>> resolve(const Spec& spec, Image& image, const SearchLimits& limits, Arguments arguments,
                                   std::vector<Notice>& notices);
// Appends _1, _2 and so on until `is_taken` denies it.
void make_name_unique(std::string& name, const std::function<bool(const std::string&)>& is_taken);

}  // namespace sonde::probe

// The numbered lists that the viewers' formats are made of.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "sonde/flamegraph/label.h"
#include "sonde/profile/profile.h"

namespace sonde::exporters {

// Text stored once and referred to by index, as pprof and the Firefox Profiler both have it. Index 0 is "".
class StringTable {
 public:
  StringTable() { intern(""); }

  // Made printable: protobuf strings must be UTF-8, and both have readers that print to a terminal.
  uint32_t intern(std::string_view text);
  const std::vector<std::string>& all() const { return strings_; }

 private:
  std::vector<std::string> strings_;
  absl::flat_hash_map<std::string, uint32_t> ids_;
};

// The code in a profile's stacks, with all that looks the same from outside made one: the same library in two
// recordings, and a module's many addresses that have no symbol. It is valid while the profile is.
class CodeTables {
 public:
  struct Module {
    std::string_view name, path, kind_prefix;
    std::string build_id;  // in hex
    bool is_file;          // then addresses are offsets in it
  };
  struct Function {
    std::string name;
    uint32_t module;
    flamegraph::CodeKind kind;
    bool resolved;
    std::string_view mangled, file;
  };
  struct Location {
    uint32_t function, line;
    uint64_t address;  // in a caller, inside the call instruction
  };

  // Addresses, files and lines are known only where the profile keeps every address.
  explicit CodeTables(const profile::Profile& profile);

  const std::vector<Module>& modules() const { return modules_; }
  const std::vector<Function>& functions() const { return functions_; }
  const std::vector<Location>& locations() const { return locations_; }
  // Of a stack's leaf.
  uint32_t location_at(profile::StackId stack) const { return of_frame_[profile_.stacks().frame(stack)]; }
  uint32_t function_at(profile::StackId stack) const { return locations_[location_at(stack)].function; }

 private:
  uint32_t intern_module(const symbols::Object& object);
  uint32_t intern_function(const replay::Function& function, std::string_view file);
  uint32_t intern_location(replay::FrameId id);

  const profile::Profile& profile_;
  const bool detailed_;
  std::vector<Module> modules_;
  std::vector<Function> functions_;
  std::vector<Location> locations_;
  std::vector<uint32_t> of_frame_;
  absl::flat_hash_map<std::tuple<std::string_view, std::string_view, std::string_view>, uint32_t> module_ids_;
  absl::flat_hash_map<std::tuple<std::string, uint32_t, flamegraph::CodeKind, std::string_view>, uint32_t>
      function_ids_;
  absl::flat_hash_map<std::tuple<uint32_t, uint32_t, uint64_t>, uint32_t> location_ids_;
};

}  // namespace sonde::exporters

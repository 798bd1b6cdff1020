// From a point as it is written to the addresses that it stands for.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dwarf_code.h"
#include "scope.h"
#include "sonde/probe/markers.h"
#include "sonde/probe/probe.h"

namespace sonde::probe {

struct Spot {
  uint64_t address = 0;
  std::string function;              // demangled
  std::optional<FunctionCopy> copy;  // where the search came by it
  std::optional<Marker> marker;
  bool is_entry = false;  // of a function's own code
};

// Never empty. With `needs_variables`, a function's spot is where its parameters can first be found.
Result<std::vector<Spot>> find_spots(const Point& point, Image& image, const SearchLimits& limits, bool needs_variables,
                                     std::vector<Notice>& notices);
// Without `needs_types`, it has only what takes no DWARF or BTF.
Scope scope_at(const Spot& spot, Image& image, bool is_return, bool needs_types);
// "function+12".
std::string describe_address(const Image& image, uint64_t address);
// Never empty.
Result<std::vector<FunctionCopy>> copies_of(const std::string& function, const std::string& file, Image& image);
Error no_such_function(const Image& image, const std::string& name);

}  // namespace sonde::probe

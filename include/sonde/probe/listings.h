// What `sonde probe` prints, as perf lays it out or as JSON.
#pragma once

#include "sonde/base/output.h"
#include "sonde/capture/catalog.h"
#include "sonde/probe/named.h"

namespace sonde::probe {

struct Listing {
  Output& out;
  bool json = false;
};

// -F
void list_functions(const Image& image, const Filter& filter, bool demangles, const Listing& to);
// -L
Status list_lines(const LineRange& range, Image& image, const Listing& to);
// -V
Status list_variables(const std::vector<Point>& points, Image& image, const SearchLimits& limits, const Filter& filter,
                      bool with_globals, const Listing& to);
// -l. Each place is named again from its file, as far as that can still be read.
void list_definitions(const std::vector<Definition>& definitions, const Listing& to);

// For `sonde list`. The word is "usdt:PATH[:PROVIDER[:NAME]]", with wildcards in the last two.
Result<std::vector<capture::Catalog::Entry>> list_markers(std::string_view word);

}  // namespace sonde::probe

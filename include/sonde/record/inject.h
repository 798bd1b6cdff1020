// All of `sonde inject`: copies a recording, and adds what other readers need to name its code.
#pragma once

#include <map>
#include <string>

#include "sonde/base/console.h"
#include "sonde/base/replaced_file.h"
#include "sonde/perfdata/reader.h"

namespace sonde::record {

struct InjectOptions {
  bool lists_sampled = false, lists_all = false;  // build ids
  bool identifies_maps = false;                   // puts them in the map records
  bool maps_jit_code = false;
  std::map<std::string, std::string, std::less<>> known_ids;  // raw, by path
};

// "ID PATH,ID PATH".
Status parse_known_build_ids(std::string_view text, InjectOptions& options);
// Returns the number of samples written. The caller commits the file.
Result<uint64_t> inject(perfdata::Reader& reader, const ReplacedFile& file, const InjectOptions& options,
                        const Console& console);

}  // namespace sonde::record

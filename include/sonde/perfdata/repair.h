// Rewrites what can be read of a recording as a whole, ordinary file, in the form that perf 6.1 takes.
#pragma once

#include <functional>
#include "sonde/base/replaced_file.h"
#include "sonde/perfdata/reader.h"

namespace sonde::perfdata {

// What else to do to a recording that is sound.
struct Rewriting {
  // Appends what is to stand for the record.
  std::function<void(Record record, std::string& out)> edit;
  // Once all the records are written.
  std::function<void(Metadata& metadata)> finish;
};

// Returns the number of samples written. The caller commits the file.
Result<uint64_t> rewrite_recording(Reader& reader, const ReplacedFile& file, const Rewriting* rewriting = nullptr);

}  // namespace sonde::perfdata

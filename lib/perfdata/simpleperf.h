// The features and records that Android's simpleperf adds to perf.data.
#pragma once

#include "sonde/perfdata/metadata.h"

namespace sonde::perfdata {

bool decode_simpleperf_files(ByteReader body, Metadata& metadata);
bool decode_simpleperf_files2(ByteReader body, Metadata& metadata);
bool decode_simpleperf_info(ByteReader body, Metadata& metadata);

// Early versions store symbols as records, which name their object by a number.
class SimpleperfRecords {
 public:
  bool decode(uint32_t type, ByteReader body, Metadata& metadata);

 private:
  std::map<uint64_t, std::string> path_by_number_;
  std::string split_record_;
};

}  // namespace sonde::perfdata

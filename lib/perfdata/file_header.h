// Reads what stands around the records of a file: its header, events and feature sections.
#pragma once

#include <string_view>
#include <vector>

#include "sonde/perfdata/reader.h"

namespace sonde::perfdata {

struct FileContents {
  std::string name;
  Metadata metadata;
  FileFacts facts;
  std::vector<Notice> notices;
  uint64_t id_count = 0;
  bool has_features = false;
  bool unfinished = false;  // its recorder never wrote the final header
  uint64_t missing_bytes = 0;

  Status add_event(const perf_event_attr& attr, ByteReader ids, uint64_t offset);
  void add_feature(unsigned feature, std::string_view body, uint64_t offset);
  // perf before 3.11 names tracepoints in a table of their own.
  void name_tracepoint(ByteReader entry);
  Error past_limit(std::string_view what, uint64_t limit, uint64_t offset) const;
};

// `file` is the whole file, or the first 16 bytes of a pipe. Sets facts.data to where the records are.
Status read_file_header(std::string_view file, FileContents& contents);

}  // namespace sonde::perfdata

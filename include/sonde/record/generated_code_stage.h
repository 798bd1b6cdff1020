// Names the BPF programs and trampolines that were there before the recording, which the kernel does not announce.
//
// Listing them is slow, and few recordings need it. So it is done once, when a sample first has a kernel address that
// no record so far has covered. The KSYMBOL records then go out ahead of that sample, with the time 0.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string_view>
#include <vector>

#include "sonde/bpf/generated_code.h"
#include "sonde/capture/sink.h"
#include "sonde/perfdata/metadata.h"

namespace sonde::record {

class GeneratedCodeStage : public capture::Stage {
 public:
  using List = std::function<Result<std::vector<bpf::GeneratedCode>>()>;

  GeneratedCodeStage(capture::RecordSink& next, const std::vector<perfdata::Event>& events,
                     List list = bpf::list_generated_code);

  Status write(std::string_view records) override;
  Status adopt(const perfdata::Chunk& chunk) override;

 private:
  Status announce_if_needed(std::string_view records);
  void note_announced(perfdata::Record record);
  bool is_announced(uint64_t address) const;
  bool has_unannounced_code(perfdata::Record record) const;

  perfdata::EventTable events_;
  uint64_t first_id_;
  List list_;
  bool has_listed_ = false;
  uint64_t text_start_ = 0, text_size_ = 0;  // of the kernel itself; 0 where its addresses are hidden
  std::map<uint64_t, uint64_t> sizes_;       // of modules and generated code, by their starts
};

}  // namespace sonde::record

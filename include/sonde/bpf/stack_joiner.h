// Joins each sample with the kernel unwinder's report, which comes just before it in the same ring.
//
// The kernel writes its sample whatever becomes of the walk, so none is lost or doubled, and it keeps every field that
// its event asks for. What comes out has the layout of a sample with registers and a stack copy. The StackEnd in its
// `misc` says what is left to do:
//
//   kRoot, kTooDeep, kNot64Bit    nothing: its call chain is final
//   kUnknown                      unwind the copy, if there is one
//   kNoRule                       the same, and teach the kernel the rules
//   kWindow                       the same again, but the chain has the inner frames, and the copy starts at the next
//
// Before a sample can come records of our own types, which must not leave the recorder. A sample with a long copy has
// no stack of its own: see long_copy.h.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <string>
#include <vector>

#include "sonde/bpf/long_copy.h"
#include "sonde/bpf/rule_table.h"
#include "sonde/capture/sink.h"

namespace sonde::bpf {

// These are the last of the kernel's types, of which it uses a third.
constexpr uint32_t kRecordWantedRule = 63;
constexpr uint32_t kRecordRuntimeFrames = 62;  // PythonFrames, for the sample that has its thread and time
constexpr uint32_t kRecordRuntimeCode = 61;    // a PythonCode

inline bool is_recorders_own(uint32_t type) { return type >= kRecordRuntimeCode && type <= kRecordWantedRule; }

struct WantedRule {
  int32_t pid, tid;
  uint64_t address;
  bool after_call;
  // Of the file that is mapped there. The vdso has no size.
  FileKey key;
  uint64_t offset, file_size;
  int64_t modified_at;
};

struct WalkCounts {
  uint64_t in_kernel = 0;
  uint64_t copied = 0;
  uint64_t unreported = 0;  // there was no room for the report, so they have only their frame pointers
  uint64_t wanted_rules = 0;
};

class StackJoiner : public capture::Stage {
 public:
  // `events` are as they were opened, and `report_event` is the index of stack_report_event() among them.
  StackJoiner(capture::RecordSink& next, const std::vector<perfdata::Event>& events, size_t report_event,
              LongCopies& long_copies);

  void begin_ring(int cpu) override { ring_ = &rings_[cpu]; }
  Status write(std::string_view records) override;
  Status end_round() override;
  Status finish() override;

  const WalkCounts& counts() const { return counts_; }

 private:
  // A ring's last reports. Several wait where a sample has interrupted the taking of another. Others are never claimed,
  // as their sample was filtered out.
  struct Waiting {
    static constexpr size_t kMost = 4;
    struct Report {
      int32_t tid = 0;
      std::string bytes;  // empty once claimed
    };
    std::array<Report, kMost> reports;
    size_t next = 0;
    PageMirror pages;
  };

  void take_report(const perfdata::Sample& sample);
  void take_sample(perfdata::Record record);
  Waiting::Report* report_for(int32_t tid);
  bool join(perfdata::Record record, const perfdata::Sample& sample, std::string_view report);
  void pass_unreported(perfdata::Record record, const perfdata::Sample& sample);
  Status tell_of_unreported();

  perfdata::EventTable events_;
  size_t report_event_;
  uint64_t first_id_;
  LongCopies& long_copies_;
  absl::flat_hash_map<int, Waiting> rings_;  // by CPU
  Waiting* ring_;
  std::vector<uint64_t> chain_;
  std::string long_copy_, out_;
  uint64_t latest_time_ = 0;
  WalkCounts counts_;
  uint64_t unreported_told_ = 0;
};

}  // namespace sonde::bpf

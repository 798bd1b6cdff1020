// Gives the kernel unwinder the rules that it lacked.
//
// The kernel knows a file by a key that it makes from the inode, and the recorder knows it as an Object. Each wanted
// rule ties the two together, once the file's size and time have shown that both mean the same one. With a rule from a
// compiler's tables go those of the code around it.
#pragma once

#include <mutex>
#include <vector>

#include "sonde/bpf/stack_joiner.h"
#include "sonde/replay/address_space.h"
#include "sonde/symbols/frame_rules.h"

namespace sonde::record {

// kNeedsCopy for a rule that the kernel cannot follow just as the recorder's unwinder would.
bpf::FrameStep step_for(const unwind::Rule& rule, unwind::Arch arch);

// Any thread may call it.
class RuleTeacher {
 public:
  RuleTeacher(bpf::RuleTable& table, unwind::Arch arch) : table_(table), arch_(arch) {}

  void answer(const bpf::WantedRule& wanted, const replay::AddressSpace& space);
  // For the user frames of a stack that the recorder has unwound. It does nothing while another thread is at it.
  void teach(perfdata::Words frames, const replay::AddressSpace& space);

 private:
  static constexpr size_t kRememberedFiles = 4096;

  struct KnownFile {
    uint64_t serial = UINT64_MAX;
    bpf::FileKey key = 0;  // the latest: each copy of a build has its own
  };

  void add(const symbols::Object& object, bpf::FileKey key, uint64_t offset, bool after_call);
  void add_row(bpf::FileKey key, const symbols::FrameRules::Row& row);

  bpf::RuleTable& table_;
  unwind::Arch arch_;
  std::mutex mutex_;
  std::vector<KnownFile> files_{kRememberedFiles};
};

}  // namespace sonde::record

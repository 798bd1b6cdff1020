// Puts records in time order, and unwinds while recording: samples with registers and a stack copy go in, and samples
// with ordinary call chains come out.
//
// A sample can be unwound only when every mapping made before it, on any CPU, has come. So one thread takes the records
// in order, follows the maps, and notes beside each sample a snapshot of its address space. A batch of those is then
// cut into slices, which any number of threads unwind, each slice into a buffer of its own. The buffers are passed on
// in order, so the output is the same however many threads there are. Threads are started only for a batch that is
// large enough to repay them.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "sonde/base/parallel.h"
#include "sonde/capture/sink.h"
#include "sonde/record/rule_teacher.h"
#include "sonde/replay/machine.h"
#include "sonde/replay/orderer.h"
#include "sonde/replay/sample_unwinder.h"
#include "sonde/runtimes/tracker.h"

namespace sonde::record {

// The attr.sample_regs_user for this machine, or 0 where sonde cannot unwind its stacks.
uint64_t unwinding_registers();
// The attr that describes what comes out of unwinding.
perf_event_attr attr_after_unwinding(perf_event_attr opened);

class UnwindStage : public capture::Stage {
 public:
  struct Setup {
    // As they were opened, with their ids. Those to unwind have CALLCHAIN (whose user part continues a stack past the
    // window), REGS_USER with unwinding_registers(), and STACK_USER.
    std::vector<perfdata::Event> events;
    bool unwinds = true;  // else it only orders
    unsigned most_threads = worker_count();
    // Where the samples come from a bpf::StackJoiner.
    bpf::RuleTable* kernel_rules = nullptr;
    bpf::LongCopies* long_copies = nullptr;
    runtimes::Tracker* runtimes = nullptr;  // which an earlier stage feeds
  };

  UnwindStage(capture::RecordSink& next, Setup setup);
  // How to tell whether more records are waiting already. Small rounds are then gathered into a batch that is worth
  // sharing out.
  void watch_for_backlog(std::function<bool()> is_behind) { is_behind_ = std::move(is_behind); }

  Status write(std::string_view records) override;
  Status adopt(const perfdata::Chunk& chunk) override;
  Status end_round() override;
  Status snapshot() override;
  Status finish() override;

  // The most threads that have shared a batch.
  size_t threads_used() const { return unwinders_.size(); }

 private:
  struct Item {
    perfdata::Record record;
    const perfdata::SampleLayout* layout = nullptr;  // set for a sample to unwind
    replay::AddressSpace space;
    bpf::LongCopy long_copy;
    std::shared_ptr<runtimes::Program> program;
    std::string runtime_frames;
  };
  struct Scratch {
    std::vector<uint64_t> chain, user_frames;
    std::string stack;
    runtimes::Edits edits;
  };
  struct RuntimeFrames {
    uint64_t time;
    std::string frames;
  };

  Status gather();
  bool should_gather_more() const;
  void take_own_record(perfdata::Record record);
  void find_runtimes(Item& item);
  void add_to_batch(perfdata::Record record);
  perfdata::StackEnd append_unwound(const Item& item, perfdata::Sample& sample, replay::SampleUnwinder& unwinder,
                                    unwind::RuntimeStepper* runtime, Scratch& scratch, std::string& out);
  void rewrite(const Item& item, replay::SampleUnwinder& unwinder, Scratch& scratch, std::string& out);
  void rewrite_slice(size_t slice, replay::SampleUnwinder& unwinder);
  Status pass_batch_on();

  Setup setup_;
  std::function<bool()> is_behind_;
  perfdata::Metadata metadata_;
  perfdata::EventTable events_;
  replay::Orderer orderer_;
  replay::Machine machine_;
  std::optional<RuleTeacher> teacher_;
  uint64_t evicted_at_ = 0;
  absl::flat_hash_map<int32_t, RuntimeFrames> runtime_frames_;  // by thread, until its sample comes

  std::vector<Item> batch_;
  std::vector<std::shared_ptr<const void>> owners_;  // of the batch's records
  size_t batch_bytes_ = 0;
  size_t batch_stacks_ = 0;
  std::vector<std::string> slices_;
  std::vector<std::unique_ptr<replay::SampleUnwinder>> unwinders_;  // one for each thread
};

}  // namespace sonde::record

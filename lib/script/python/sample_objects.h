// A sample as the dictionaries and lists that perf gives to scripts. What repeats is built once and copied.
#pragma once

#include "interpreter.h"
#include "sonde/replay/replay.h"

namespace sonde::script {

class SampleObjects {
 public:
  SampleObjects(const Interpreter& python, replay::Replay& replay, bool inlined);

  PyRef comm(const replay::Sample& sample);
  PyRef callchain(const replay::Sample& sample);
  // process_event's param_dict.
  PyRef dictionary(const replay::Sample& sample, const PyRef& callchain);
  PyRef field(const tracefs::Field& field, std::string_view payload) const;

 private:
  PyRef chain_entry(replay::FrameId frame, uint64_t address) const;
  PyRef place_template(const replay::Sample& sample, replay::FrameId leaf);
  PyRef thread_template(const replay::Sample& sample) const;
  PyRef branches(const replay::Sample& sample) const;

  const Interpreter& python_;
  replay::Replay& replay_;
  bool inlined_;
  struct {
    PyRef sample, comm, callchain, raw, branches, ip, time, period, address, weight;
  } keys_;
  absl::flat_hash_map<replay::CommId, PyRef> comms_;
  absl::flat_hash_map<std::pair<replay::FrameId, uint64_t>, std::vector<PyRef>> chain_entries_;
  absl::flat_hash_map<std::pair<uint32_t, replay::FrameId>, PyRef> places_;
  absl::flat_hash_map<std::tuple<int32_t, int32_t, int32_t, uint16_t>, PyRef> threads_;
};

}  // namespace sonde::script

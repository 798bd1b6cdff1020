// Who had each CPU lately, so as to say what ran while a thread waited. It forgets all but the latest turns.
#pragma once

#include <deque>

#include "sonde/script/schedule.h"

namespace sonde::sched {

struct Rival {
  int32_t tid;  // 0 where the CPU was idle
  std::string name;
  uint64_t nanos;
};

class CpuHistory {
 public:
  static constexpr size_t kTurnsKept = 4096;  // for each CPU

  void add(int32_t cpu, uint64_t time, const script::SwitchEvent& event);
  // After a loss, when the turns under way may have been many.
  void forget_present();
  // Longest first. They add up to less than the delay where the recording does not say, or it has been forgotten.
  std::vector<Rival> rivals_during(const script::Delay& delay) const;

 private:
  struct Turn {
    uint64_t start, end;
    int32_t tid;
    std::string name;
  };
  struct Cpu {
    std::deque<Turn> turns;
    std::optional<Turn> present;
    bool will_see_its_end = false;
    bool is_after_loss = false;
  };

  absl::flat_hash_map<int32_t, Cpu> cpus_;
};

}  // namespace sonde::sched

#include "sonde/bpf/calls.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>

#include "sonde/base/bytes.h"

namespace sonde::embedded {
std::string_view calls_program();
std::string_view calls_stacks_program();
}  // namespace sonde::embedded

namespace sonde::bpf {
namespace {

// A busy thread takes some hundreds. Calls that find no room are sent one by one.
constexpr uint32_t kMostTallies = 1 << 16;

}  // namespace

Status CallTallies::read_all(const Visit& visit) const {
  if (!map_) return {};
  constexpr uint32_t kBatch = 1024;
  std::vector<CallTallyKey> keys(kBatch);
  std::vector<CallTally> tallies(kBatch);
  uint32_t position = 0;
  for (bool is_first = true, is_last = false; !is_last; is_first = false) {
    uint32_t count = kBatch;
    const int code = bpf_map_lookup_batch(map_.get(), is_first ? nullptr : &position, &position, keys.data(),
                                          tallies.data(), &count, nullptr);
    is_last = code == -ENOENT;
    if (code != 0 && !is_last) return system_error(-code, "cannot read the kernel's counts of system calls");
    for (uint32_t index = 0; index < count; ++index) visit(keys[index], tallies[index]);
  }
  return {};
}

Status CallTallies::take_exited(const std::function<bool(int32_t tid)>& has_exited, const Visit& visit) const {
  std::vector<CallTallyKey> taken;
  SONDE_TRY(read_all([&](const CallTallyKey& key, const CallTally& tally) {
    if (!has_exited(key.tid)) return;
    visit(key, tally);
    taken.push_back(key);
  }));
  uint32_t count = taken.size();
  if (const int code = count ? bpf_map_delete_batch(map_.get(), taken.data(), &count, nullptr) : 0)
    return system_error(-code, "cannot free the kernel's counts of system calls");
  return {};
}

Program call_program(const CallSettings& settings, CallTallies& tallies) {
  Program program{.object = embedded::calls_program(),
                  .object_with_stacks = embedded::calls_stacks_program(),
                  .events = {output_event("system calls")}};
  program.before_loading = [settings](bpf_object& object) -> Status {
    SONDE_TRY(set_constants(object, ".rodata.calls", bytes_of(settings)));
    return size_map(object, "tallies", settings.counts_in_kernel ? kMostTallies : 1);
  };
  if (!settings.counts_in_kernel) return program;
  program.after_loading = [&tallies](bpf_object& object) -> Status {
    tallies.map_ = UniqueFd(::fcntl(bpf_object__find_map_fd_by_name(&object, "tallies"), F_DUPFD_CLOEXEC, 0));
    return tallies.map_ ? Status() : system_error(errno, "cannot keep the table of system calls");
  };
  return program;
}

}  // namespace sonde::bpf

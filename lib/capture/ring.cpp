#include "sonde/capture/ring.h"

namespace sonde::capture {

Status RingReader::drain(const std::function<Status(std::string_view)>& deliver) {
  constexpr uint64_t kLargestRecord = UINT16_MAX;
  const uint64_t head = __atomic_load_n(&control_->data_head, __ATOMIC_ACQUIRE);
  const size_t size = data_.size();
  for (uint64_t tail = control_->data_tail; tail != head;) {
    const size_t start = tail & (size - 1);
    const uint64_t pending = head - tail;
    // Records are multiples of 8 bytes, so a header never wraps.
    size_t whole = 0;  // the bytes of the records that end before the ring does
    size_t next = 0;   // the size of the last record looked at
    while (whole < pending && start + whole < size) {
      next = load<perf_event_header>(&data_[start + whole]).size;
      if (next < sizeof(perf_event_header) || next % 8 != 0 || next > pending - whole || pending > size)
        return fail("the kernel's ring buffer holds a record of impossible size {}", next);
      if (start + whole + next > size) break;
      whole += next;
    }
    std::string_view records(&data_[start], whole);
    if (whole == 0) {
      wrapped_.assign(&data_[start], size - start);
      wrapped_.append(data_.data(), next - (size - start));
      records = wrapped_;
    }
    SONDE_TRY(deliver(records));
    const uint64_t filled = __atomic_load_n(&control_->data_head, __ATOMIC_ACQUIRE) - tail;
    if (filled + kLargestRecord >= size) has_been_full_ = true;
    tail += records.size();
    __atomic_store_n(&control_->data_tail, tail, __ATOMIC_RELEASE);
  }
  return {};
}

}  // namespace sonde::capture

#include "sonde/tracefs/columns.h"

#include <algorithm>
#include <charconv>
#include <limits>

#include "sonde/base/escape.h"
#include "sonde/base/text.h"

namespace sonde::tracefs {

void append_padded(uint64_t number, size_t width, char fill, std::string& out) {
  char digits[std::numeric_limits<uint64_t>::digits10 + 1];
  const size_t length = std::to_chars(digits, std::end(digits), number).ptr - digits;
  if (length < width) out.append(width - length, fill);
  out.append(digits, length);
}

void append_printable(std::string_view text, std::string& out) {
  if (std::all_of(text.begin(), text.end(), [](char c) { return c >= ' ' && c <= '~'; }))
    out += text;
  else
    out += printable(text);
}

void append_task(std::string_view name, int32_t tid, std::string& out) {
  constexpr size_t kNameWidth = 16, kIdWidth = 7;
  if (name.size() < kNameWidth) out.append(kNameWidth - name.size(), ' ');
  append_printable(name, out);
  out += '-';
  const size_t id_start = out.size();
  append_padded(static_cast<uint32_t>(tid), 0, ' ', out);
  out.resize(std::max(out.size(), id_start + kIdWidth) + 1, ' ');
}

void append_timestamp(uint64_t nanos, bool nine_decimals, std::string& out) {
  const uint64_t ticks = nine_decimals ? nanos : (nanos + kNanosPerMicro / 2) / kNanosPerMicro;
  const uint64_t per_second = nine_decimals ? kNanosPerSecond : kNanosPerSecond / kNanosPerMicro;
  constexpr size_t kSecondsWidth = 5;
  append_padded(ticks / per_second, kSecondsWidth, ' ', out);
  out += '.';
  append_padded(ticks % per_second, nine_decimals ? 9 : 6, '0', out);
}

// Each of the first three letters is looked up by the bits that it depends on.
void append_context_flags(uint8_t flags, uint8_t preempt_count, std::string& out) {
  enum Bit {
    kIrqsOff = 0,
    kLazyResched = 1,
    kNeedResched = 2,
    kHardirq = 3,
    kSoftirq = 4,
    kPreemptResched = 5,
    kNmi = 6,
    kSoftirqsOff = 7
  };
  const auto bit = [flags](Bit position) { return flags >> position & 1; };
  constexpr std::string_view kDepths = ".123456789abcdef";
  const char letters[] = {".dbD"[bit(kIrqsOff) | bit(kSoftirqsOff) << 1],
                          ".npNlbLB"[bit(kNeedResched) | bit(kPreemptResched) << 1 | bit(kLazyResched) << 2],
                          ".hsHzZzZ"[bit(kHardirq) | bit(kSoftirq) << 1 | bit(kNmi) << 2],
                          kDepths[preempt_count % kDepths.size()], kDepths[preempt_count / kDepths.size()]};
  out.append(letters, sizeof letters);
}

void append_loss(uint32_t cpu, uint64_t count, std::string& out) {
  out += count ? fmt::format("CPU:{} [LOST {} EVENTS]\n", cpu, count) : fmt::format("CPU:{} [LOST EVENTS]\n", cpu);
}

}  // namespace sonde::tracefs

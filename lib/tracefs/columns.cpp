#include "sonde/tracefs/columns.h"

#include <algorithm>
#include <charconv>

#include "sonde/base/escape.h"
#include "sonde/base/text.h"

namespace sonde::tracefs {

void append_padded(uint64_t number, size_t width, char fill, std::string& out) {
  char digits[20];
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
  const uint64_t ticks = nine_decimals ? nanos : (nanos + 500) / 1000;
  const uint64_t per_second = nine_decimals ? kNanosPerSecond : 1'000'000;
  append_padded(ticks / per_second, 5, ' ', out);
  out += '.';
  append_padded(ticks % per_second, nine_decimals ? 9 : 6, '0', out);
}

std::array<char, 5> context_flags(uint8_t flags, uint8_t preempt_count) {
  const auto bit = [flags](unsigned position) { return flags >> position & 1; };
  const unsigned irqs_off = bit(0), lazy_resched = bit(1), need_resched = bit(2), hardirq = bit(3), softirq = bit(4),
                 preempt_resched = bit(5), nmi = bit(6), softirqs_off = bit(7);
  constexpr std::string_view kDepths = ".123456789abcdef";
  return {".dbD"[irqs_off | softirqs_off << 1], ".npNlbLB"[need_resched | preempt_resched << 1 | lazy_resched << 2],
          ".hsHzZzZ"[hardirq | softirq << 1 | nmi << 2], kDepths[preempt_count & 15], kDepths[preempt_count >> 4]};
}

void append_loss(uint32_t cpu, uint64_t count, std::string& out) {
  out += count ? fmt::format("CPU:{} [LOST {} EVENTS]\n", cpu, count) : fmt::format("CPU:{} [LOST EVENTS]\n", cpu);
}

}  // namespace sonde::tracefs

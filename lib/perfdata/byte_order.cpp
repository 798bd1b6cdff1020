// A record of the other byte order is first reversed as 64-bit words, which is right for most of a sample and lets its
// event be found. Then the fields that are not words are mended.
#include "byte_order.h"

#include <algorithm>
#include <bit>

namespace sonde::perfdata {
namespace {

constexpr ptrdiff_t kSwapUnit = sizeof(uint64_t);

// Reverses consecutive fields, whose widths are the digits of `widths`, as far as they fit.
void reverse_fields(char* field, const char* end, std::string_view widths) {
  for (const char digit : widths) {
    const int width = digit - '0';
    if (end - field < width) return;
    std::reverse(field, field + width);
    field += width;
  }
}

void reverse_words(char* word, const char* end) {
  for (; end - word >= kSwapUnit; word += kSwapUnit) std::reverse(word, word + kSwapUnit);
}

// Mends a pair of 32-bit fields that was reversed as one word.
void exchange_halves(char* word, const char* end) {
  if (end - word >= kSwapUnit) std::rotate(word, word + kSwapUnit / 2, word + kSwapUnit);
}

size_t words_of(uint64_t fields) { return kSwapUnit * std::popcount(fields); }

std::string_view leading_widths(Record record) {
  switch (record.type()) {
    case PERF_RECORD_MMAP:
      return "44888";
    case PERF_RECORD_MMAP2:
      return record.misc() & PERF_RECORD_MISC_MMAP_BUILD_ID ? "4488811111111111111111111111144" : "44888448844";
    case PERF_RECORD_COMM:
    case PERF_RECORD_SWITCH_CPU_WIDE:
    case PERF_RECORD_ITRACE_START:
      return "44";
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
      return "44448";
    case PERF_RECORD_LOST:
      return "88";
    case PERF_RECORD_LOST_SAMPLES:
    case PERF_RECORD_CGROUP:
      return "8";
    case PERF_RECORD_THROTTLE:
    case PERF_RECORD_UNTHROTTLE:
      return "888";
    case PERF_RECORD_KSYMBOL:
      return "8422";
    default:
      return "";
  }
}

// Every word of the body has been reversed. Mends the fields that are not words.
void mend_sample(char* record, char* end, const perf_event_attr& attr) {
  constexpr uint64_t kBeforeTid = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP;
  constexpr uint64_t kBeforeCpu =
      kBeforeTid | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID;
  const uint64_t type = attr.sample_type;
  char* body = record + sizeof(perf_event_header);
  if (type & PERF_SAMPLE_TID) exchange_halves(body + words_of(type & kBeforeTid), end);
  if (type & PERF_SAMPLE_CPU) exchange_halves(body + words_of(type & kBeforeCpu), end);
  if (!(type & PERF_SAMPLE_RAW)) return;

  perf_event_attr leading = attr;
  leading.sample_type &= kBeforeCpu | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN;
  Sample sample;
  if (!SampleLayout(leading).decode({record}, sample)) return;
  char* raw = record + (sample.callchain_field.end() - record);
  if (end - raw < kSwapUnit) return;
  // The payload is left as it was, since its format says how to read it. Only its 32-bit length is reversed.
  reverse_words(raw, raw + kSwapUnit);
  reverse_fields(raw, end, "4");
  reverse_words(raw + kSwapUnit, raw + std::min<uint64_t>(uint64_t{sizeof(uint32_t)} + load<uint32_t>(raw), end - raw));
}

}  // namespace

void append_swapped(std::string_view original, const EventTable& events, std::string& out) {
  out.append(original);
  char* const end = out.data() + out.size();
  char* const start = end - original.size();
  char* const body = start + sizeof(perf_event_header);
  const Record record{start};
  reverse_fields(start, end, "422");
  reverse_words(body, end);
  const uint32_t event = events.event_of(record);
  if (event == EventTable::kNoEvent) return;
  const SampleLayout& layout = events.layout(event);
  const uint64_t type = layout.attr().sample_type;
  if (record.type() == PERF_RECORD_SAMPLE) {
    mend_sample(start, end, layout.attr());
    return;
  }

  char* const trailer = record.body().size() >= layout.trailer_size() ? end - layout.trailer_size() : end;
  original.copy(body, trailer - body, sizeof(perf_event_header));
  reverse_fields(body, trailer, leading_widths(record));
  if (trailer == end) return;
  if (type & PERF_SAMPLE_TID) exchange_halves(trailer, end);
  if (type & PERF_SAMPLE_CPU) exchange_halves(end - kSwapUnit - words_of(type & PERF_SAMPLE_IDENTIFIER), end);
}

}  // namespace sonde::perfdata

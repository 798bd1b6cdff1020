// All that probes parse from text: their syntax, filters, markers' notes and operands, and the kernel's definitions.
#include <elf.h>

#include "sonde/probe/function_pattern.h"
#include "sonde/probe/markers.h"
#include "sonde/probe/named.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace sonde::probe;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  if (const auto spec = parse_spec(text); spec && spec->point.function.empty() && spec->point.file.empty())
    __builtin_trap();
  if (const auto event = parse_event_spec(text)) FunctionPattern(event->spec.point.function).matches("_ZN2io4readEPKc");
  if (const auto range = parse_line_range(text); range && range->last < range->first) __builtin_trap();
  if (const auto filter = Filter::parse(text)) filter->matches({"vfs_read"});
  if (const auto type = parse_fetch_type(text, {}); type && type->bit_width + type->bit_offset > type->size * 8)
    __builtin_trap();
  if (!is_identifier(as_identifier(text))) __builtin_trap();
  for (const uint16_t machine : {EM_X86_64, EM_AARCH64}) {
    if (const auto fetch = parse_fetch(text, machine); fetch && !fetch_text(*fetch, machine)) __builtin_trap();
    for (const Fetch& fetch : parse_marker_arguments(text, machine))
      if (!fetch_text(fetch, machine) && fetch.scale == 0) __builtin_trap();
  }
  for (const Marker& marker : parse_marker_notes(text, /*is_64_bit=*/true, /*swapped=*/false, /*base=*/1))
    parse_marker_arguments(marker.arguments, EM_X86_64);
  for (const Definition& definition : parse_definitions(text, /*is_kernel=*/false))
    if (definition.event.empty()) __builtin_trap();
  return 0;
}

// The columns of ftrace's text, spelled as the kernel spells them. These run once for each event, so they avoid fmt.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace sonde::tracefs {

// Right-aligned in `width` characters.
void append_padded(uint64_t number, size_t width, char fill, std::string& out);
// Escapes the text only where it needs that.
void append_printable(std::string_view text, std::string& out);
// "            bash-1234    "
void append_task(std::string_view name, int32_t tid, std::string& out);
// Seconds, with 6 decimals (rounded) or 9.
void append_timestamp(uint64_t nanos, bool nine_decimals, std::string& out);
// "d.h1.": interrupts off, rescheduling needed, interrupt context, preemption depth, migration depth.
void append_context_flags(uint8_t flags, uint8_t preempt_count, std::string& out);
// "CPU:1 [LOST 20 EVENTS]", with its newline. A count of 0 is unknown.
void append_loss(uint32_t cpu, uint64_t count, std::string& out);

}  // namespace sonde::tracefs

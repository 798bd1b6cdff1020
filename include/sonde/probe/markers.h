// USDT markers: the probes that a program's authors put in it with <sys/sdt.h>.
#pragma once

#include <string>
#include <vector>

#include "sonde/probe/fetch.h"
#include "sonde/symbols/elf_file.h"

namespace sonde::probe {

// One of the places of a marker. Addresses are as linked.
struct Marker {
  std::string provider, name;
  uint64_t address = 0;
  uint64_t semaphore = 0;  // a count that the program tests before it works out the arguments; 0 for none
  std::string arguments;   // as the assembler writes operands: "-4@%eax 8@16(%rsp)"
};

// `base` is the address of .stapsdt.base, by which the notes show whether the file was moved since; 0 for none.
std::vector<Marker> parse_marker_notes(std::string_view notes, bool is_64_bit, bool swapped, uint64_t base);
std::vector<Marker> markers_of(const symbols::ElfFile& file);
// An operand that a probe cannot read gives an unknown value.
std::vector<Fetch> parse_marker_arguments(std::string_view text, uint16_t machine);

}  // namespace sonde::probe

// How to get a value when a probe is hit, in terms that both tracefs and our BPF program can follow.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sonde/base/result.h"

namespace sonde::probe {

// Machines are ELF's numbers, and registers DWARF's.
uint16_t host_machine();

struct FetchType {
  enum class Kind : uint8_t { kDefault, kUnsigned, kSigned, kHex, kCharacter, kSymbol, kString, kUserString };

  Kind kind = Kind::kDefault;  // which is shown as 64 bits of hex
  uint8_t size = sizeof(uint64_t);
  uint8_t bit_width = 0, bit_offset = 0;  // of a bit field

  bool is_string() const { return kind == Kind::kString || kind == Kind::kUserString; }
  bool operator==(const FetchType&) const = default;
};

// "s32", "string", "b4@2/32". A bare "s", "u" or "x" keeps the size of `natural`.
Result<FetchType> parse_fetch_type(std::string_view text, FetchType natural);

struct Fetch {
  enum class Base : uint8_t {
    kUnknown,  // the compiler kept the value nowhere
    kRegister,
    kReturnValue,
    kConstant,
    kSymbol,      // at `value` as linked, or where that is 0, still to be looked up
    kFileOffset,  // from the start of the probed file, as mapped
    kComm,
  };
  struct Read {
    int64_t offset = 0;
    bool in_user_space = false;  // although the probe is the kernel's
  };

  Base base = Base::kUnknown;
  unsigned number = 0;  // of the register
  int64_t value = 0;
  std::string symbol;
  unsigned index = 0, scale = 0;  // a second register, which is added `scale` times
  // Each adds its offset, and takes what is at that address. The last takes a value of the type.
  std::vector<Read> reads;
  FetchType type;

  static Fetch of_register(unsigned number) { return {.base = Base::kRegister, .number = number}; }
  static Fetch of_constant(int64_t value) { return {.base = Base::kConstant, .value = value}; }
  static Fetch at_register(unsigned number, int64_t offset) {
    return {.base = Base::kRegister, .number = number, .reads = {{offset}}};
  }
  static Fetch at_symbol(std::string_view name, uint64_t address) {
    return {.base = Base::kSymbol, .value = static_cast<int64_t>(address), .symbol = std::string(name), .reads = {{}}};
  }
  // Moves the last read on. Offsets come from files, so they wrap rather than overflow.
  void advance(uint64_t bytes) { reads.back().offset = static_cast<int64_t>(reads.back().offset + bytes); }
};

// "-12", "+0x10", "8".
std::optional<int64_t> parse_offset(std::string_view text);
// The kernel's own syntax, without a type: "%di", "+8(-16(%bp))", "@symbol+4", "$stack2", "$comm", "\12".
Result<Fetch> parse_fetch(std::string_view text, uint16_t machine);
// The same with its type, for tracefs.
Result<std::string> fetch_text(const Fetch& fetch, uint16_t machine);

}  // namespace sonde::probe

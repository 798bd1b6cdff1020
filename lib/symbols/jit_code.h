// Which of a JIT's functions held an address at a time. Functions can be added, but what was handed out never moves.
//
// Each function gets a range of offsets of its own, above all real addresses. It holds its addresses from when it is
// loaded until another is loaded over any part of it. Those that still hold theirs never overlap, and are kept in order
// of address. One that is replaced is filed under the smallest aligned block of 2^n bytes that contains it. All in one
// block cross its middle, so they lived one after the other, and a search by time in each block around an address finds
// the only candidates. Callers do the locking.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "sonde/symbols/jit_formats.h"
#include "sonde/symbols/symbol_table.h"

namespace sonde::symbols {

class JitCode {
 public:
  struct Function {
    bool holds(uint64_t wanted, uint64_t time) const {
      return wanted - address < symbol.size && time >= loaded_at && time <= held_until;
    }

    uint64_t address;
    uint64_t loaded_at;
    uint64_t held_until;
    std::string name;
    JitdumpParts parts;
    Symbol symbol;  // its address is the first offset
  };

  // One that claims to be older than the last counts as loaded with it. False where it adds nothing.
  bool add(JitFunction loaded);

  bool empty() const { return functions_.empty(); }
  bool changes_with_time() const { return !empty() && functions_.back().loaded_at > 0; }
  // The address itself where no function held it.
  uint64_t offset_at_time(uint64_t address, uint64_t time) const;
  uint64_t address_of_offset(uint64_t offset) const;
  const Symbol* symbol_at_offset(uint64_t offset) const;
  // Whether any function is now within these addresses.
  bool overlaps(uint64_t start, uint64_t end) const;
  const Function* function_at_offset(uint64_t offset) const;

 private:
  using Block = std::pair<unsigned, uint64_t>;  // n, and the address without its n lowest bits

  void retire(Function& function, uint64_t time);
  const Function* replaced_holder(uint64_t address, uint64_t time) const;

  std::deque<Function> functions_;         // in the order of loading, which is also that of their offsets
  std::map<uint64_t, Function*> current_;  // by address
  absl::flat_hash_map<Block, std::vector<const Function*>> replaced_;  // each list by time
  uint64_t block_sizes_ = 0;                                           // bit n: some block has 2^n bytes
};

}  // namespace sonde::symbols

// The names and lines of a JVM's methods, by the addresses of their structures.
#pragma once

#include <absl/container/node_hash_map.h>

#include <vector>

#include "blob.h"
#include "sonde/runtimes/function_table.h"

namespace sonde::runtimes::hotspot {

struct Method {
  // None where the address is not among its bytecodes.
  std::optional<uint32_t> index_of(uint64_t address) const;
  // 0 where the class has no lines.
  uint32_t line_at(uint32_t bytecode_index) const;

  FunctionId function;
  uint64_t code, code_size;
  std::vector<std::pair<uint32_t, uint32_t>> lines;  // from which bytecode on each holds, in order
};

class Methods {
 public:
  Methods(const Memory& memory, const Layout& layout, FunctionTable& functions)
      : memory_(memory), layout_(layout), functions_(functions) {}

  // Nothing that find() has given may be in use.
  void begin_round(Round round);
  // Null where there is no method at that address. A class can be unloaded, and its memory go to another, so what has
  // not been checked since that round is checked now. Compiled code keeps its methods alive.
  const Method* find(uint64_t address, Round there_since);
  const Method* find(uint64_t address) { return find(address, round_); }

 private:
  struct Known {
    Method method;
    std::string header;  // of its constant part, by which to tell that it is still there
    Round checked_in;
  };

  std::string header_of(uint64_t constant_part) const;
  std::optional<Known> read(uint64_t address) const;
  std::string symbol_at(uint64_t address) const;
  std::string symbol_in_pool(uint64_t pool, uint16_t index) const;

  const Memory& memory_;
  const Layout& layout_;
  FunctionTable& functions_;
  Round round_ = 0;
  absl::node_hash_map<uint64_t, Known> known_;
};

}  // namespace sonde::runtimes::hotspot

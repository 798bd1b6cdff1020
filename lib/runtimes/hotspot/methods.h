// The names and lines of a JVM's methods, by the addresses of their structures.
#pragma once

#include <absl/container/node_hash_map.h>

#include <vector>

#include "layout.h"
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
  void set_time(uint64_t time);
  // Null where there is no method at that address.
  const Method* find(uint64_t address);

 private:
  struct Known {
    Method method;
    std::string header;  // of its constant part, by which to tell that it is still there
    uint64_t checked_at;
  };

  std::string header_of(uint64_t constant_part) const;
  std::optional<Known> read(uint64_t address) const;
  std::string symbol_at(uint64_t address) const;
  std::string symbol_in_pool(uint64_t pool, uint16_t index) const;

  const Memory& memory_;
  const Layout& layout_;
  FunctionTable& functions_;
  uint64_t now_ = 0;
  absl::node_hash_map<uint64_t, Known> known_;
};

}  // namespace sonde::runtimes::hotspot

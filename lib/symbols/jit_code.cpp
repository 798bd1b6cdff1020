#include "jit_code.h"

#include <algorithm>
#include <bit>

namespace sonde::symbols {
namespace {

constexpr uint64_t kFirstJitOffset = uint64_t{1} << 62;
constexpr uint64_t kLargestJitFunction = uint64_t{1} << 32;

}  // namespace

bool JitCode::add(JitFunction loaded) {
  if (loaded.size == 0 || loaded.size > kLargestJitFunction || loaded.address >= kFirstJitOffset) return false;
  const uint64_t time = empty() ? loaded.time : std::max(loaded.time, functions_.back().loaded_at);
  const uint64_t offset = empty() ? kFirstJitOffset : functions_.back().symbol.address + functions_.back().symbol.size;

  auto first = current_.lower_bound(loaded.address);
  if (first != current_.end() && first->first == loaded.address) {
    // A map that is written anew lists its old functions again, and each must stay one function.
    const Function& holder = *first->second;
    if (loaded.time == 0 && holder.symbol.size == loaded.size && holder.name == loaded.name) return false;
  }
  if (first != current_.begin() && std::prev(first)->second->holds(loaded.address, time)) --first;
  const auto last = current_.lower_bound(loaded.address + loaded.size);
  for (auto covered = first; covered != last; ++covered) retire(*covered->second, time);
  current_.erase(first, last);

  functions_.push_back({loaded.address, time, UINT64_MAX, std::move(loaded.name), loaded.parts});
  Function& function = functions_.back();
  function.symbol = {offset, loaded.size, function.name};
  current_.emplace_hint(last, function.address, &function);
  return true;
}

void JitCode::retire(Function& function, uint64_t time) {
  if (time == function.loaded_at) return;  // no sample can have met it
  function.held_until = time - 1;
  const uint64_t last_address = function.address + function.symbol.size - 1;
  const unsigned bits = std::bit_width(function.address ^ last_address);
  replaced_[{bits, function.address >> bits}].push_back(&function);
  block_sizes_ |= uint64_t{1} << bits;
}

const JitCode::Function* JitCode::replaced_holder(uint64_t address, uint64_t time) const {
  for (uint64_t sizes = block_sizes_; sizes != 0; sizes &= sizes - 1) {
    const unsigned bits = std::countr_zero(sizes);
    const auto block = replaced_.find({bits, address >> bits});
    if (block == replaced_.end()) continue;
    const auto& lives = block->second;
    const auto then = std::partition_point(lives.begin(), lives.end(),
                                           [&](const Function* function) { return function->held_until < time; });
    if (then != lives.end() && (*then)->holds(address, time)) return *then;
  }
  return nullptr;
}

uint64_t JitCode::offset_at_time(uint64_t address, uint64_t time) const {
  const auto after = current_.upper_bound(address);
  const Function* holder = after == current_.begin() ? nullptr : std::prev(after)->second;
  if (!holder || !holder->holds(address, time)) holder = replaced_holder(address, time);
  return holder ? holder->symbol.address + (address - holder->address) : address;
}

const JitCode::Function* JitCode::function_at_offset(uint64_t offset) const {
  const auto after = std::partition_point(functions_.begin(), functions_.end(),
                                          [&](const Function& function) { return function.symbol.address <= offset; });
  if (after == functions_.begin()) return nullptr;
  const Function& function = *std::prev(after);
  return offset - function.symbol.address < function.symbol.size ? &function : nullptr;
}

bool JitCode::overlaps(uint64_t start, uint64_t end) const {
  const auto after = current_.lower_bound(end);
  if (after == current_.begin()) return false;
  const Function& last = *std::prev(after)->second;
  return last.address + last.symbol.size > start;
}

uint64_t JitCode::address_of_offset(uint64_t offset) const {
  const Function* function = function_at_offset(offset);
  return function ? function->address + (offset - function->symbol.address) : offset;
}

const Symbol* JitCode::symbol_at_offset(uint64_t offset) const {
  const Function* function = function_at_offset(offset);
  return function ? &function->symbol : nullptr;
}

}  // namespace sonde::symbols

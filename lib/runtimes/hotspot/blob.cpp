#include "blob.h"

#include <algorithm>

#include "numbers.h"

namespace sonde::runtimes::hotspot {

Blob::Blob(const Layout& layout, uint64_t start, std::string bytes, std::string name)
    : layout_(layout), start_(start), bytes_(std::move(bytes)), name_(std::move(name)) {
  if (name_ == "nmethod" || name_ == "native nmethod") kind_ = Kind::kMethod;
  if (name_ == "Interpreter") kind_ = Kind::kInterpreter;
}

std::string_view Blob::bytes_from(uint64_t address) const {
  return address - start_ < bytes_.size() ? std::string_view(bytes_).substr(address - start_) : "";
}

uint64_t Blob::frame_bytes() const { return std::max(number(layout_.blob_frame_size), 0) * sizeof(uint64_t); }

std::optional<uint64_t> Blob::prologue_around(uint64_t pc) const {
  constexpr uint64_t kLongestOsrPrologue = 32;
  const uint64_t osr_entry = pointer(layout_.osr_entry);
  if (osr_entry > pointer(layout_.entry) && pc - osr_entry < kLongestOsrPrologue) return osr_entry;
  if (pc >= code() + number(layout_.blob_frame_complete)) return std::nullopt;
  return std::min(pc, pointer(layout_.entry));  // what comes before the entry only checks the receiver's class
}

bool Blob::is_deoptimizer(uint64_t pc) const {
  return pc == pointer(layout_.deopt_handler) || pc == pointer(layout_.deopt_handle_handler);
}

// 0 where there is none.
uint32_t Blob::first_scope_from(uint64_t pc) const {
  const uint64_t first = number(layout_.pc_table), end = number(layout_.pc_table_end);
  if (first > end || end > bytes_.size() || layout_.pc_entry_size == 0) return 0;
  const size_t count = (end - first) / layout_.pc_entry_size;
  const auto field = [&](size_t index, uint64_t offset) {
    return number(first + index * layout_.pc_entry_size + offset);
  };
  size_t index = 0;
  for (size_t after = count; index < after;) {
    const size_t middle = index + (after - index) / 2;
    if (field(middle, layout_.pc_entry_offset) < static_cast<int64_t>(pc - code()))
      index = middle + 1;
    else
      after = middle;
  }
  while (index < count && field(index, layout_.pc_entry_scope) == 0) ++index;
  return index < count ? field(index, layout_.pc_entry_scope) : 0;
}

std::vector<Scope> Blob::scopes_from(uint64_t pc) const {
  constexpr size_t kDeepestInlining = 256;
  std::vector<Scope> scopes;
  for (uint32_t offset = first_scope_from(pc); offset != 0;) {
    NumberStream stream(bytes_from(pointer(layout_.scopes) + offset), layout_.major_version);
    offset = stream.number();
    const uint32_t method_number = stream.number();   // counts from 1
    const uint32_t index_plus_one = stream.number();  // 0 at the method's entry
    if (!stream.ok() || method_number == 0 || scopes.size() == kDeepestInlining) return {};
    const uint64_t slot = number(layout_.metadata) + (method_number - 1) * sizeof(uint64_t);
    scopes.push_back({pointer(slot), std::max(index_plus_one, 1U) - 1});
  }
  // They end with the method itself, unless this is other code than that which was sampled.
  if (!scopes.empty() && scopes.back().method != method()) return {};
  return scopes;
}

}  // namespace sonde::runtimes::hotspot

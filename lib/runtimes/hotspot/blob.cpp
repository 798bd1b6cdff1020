#include "blob.h"

#include <algorithm>

#include "numbers.h"

namespace sonde::runtimes::hotspot {

Blob::Blob(const Layout& layout, uint64_t start, std::string bytes, std::string name, Round read_in)
    : layout_(layout), start_(start), bytes_(std::move(bytes)), name_(std::move(name)), read_in_(read_in) {
  if (name_ == "nmethod" || name_ == "native nmethod") kind_ = Kind::kMethod;
  if (name_ == "Interpreter") kind_ = Kind::kInterpreter;
}

bool Blob::has_header(std::string_view header) const {
  const auto is_same = [&](uint64_t field) { return value_in<int32_t>(header, field) == number(field); };
  return is_same(layout_.blob_size) && is_same(layout_.blob_name) &&
         (kind_ != Kind::kMethod || is_same(layout_.compile_id));
}

std::string_view Blob::bytes_from(uint64_t address) const {
  return address - start_ < bytes_.size() ? std::string_view(bytes_).substr(address - start_) : "";
}

bool Blob::can_be_returned_to(uint64_t pc) const {
  if (kind_ == Kind::kInterpreter) return true;  // which pushes its return addresses itself
  if (kind_ == Kind::kMethod && (is_deoptimizer(pc) || describes(pc))) return true;
  return unwind::call_before(*this, unwind::Arch::kX86_64, pc).exists == unwind::Rule::Answer::kYes;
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

size_t Blob::described_count() const {
  const uint64_t first = number(layout_.pc_table), end = number(layout_.pc_table_end);
  return first > end || end > bytes_.size() || layout_.pc_entry_size == 0 ? 0 : (end - first) / layout_.pc_entry_size;
}

int32_t Blob::described(size_t index, uint64_t field) const {
  return number(number(layout_.pc_table) + index * layout_.pc_entry_size + field);
}

size_t Blob::first_described_from(uint64_t pc) const {
  size_t index = 0;
  for (size_t after = described_count(); index < after;) {
    const size_t middle = index + (after - index) / 2;
    if (described(middle, layout_.pc_entry_offset) < static_cast<int64_t>(pc - code()))
      index = middle + 1;
    else
      after = middle;
  }
  return index;
}

bool Blob::describes(uint64_t pc) const {
  const size_t index = first_described_from(pc);
  return index < described_count() && code() + described(index, layout_.pc_entry_offset) == pc;
}

// 0 where there is none.
uint32_t Blob::first_scope_from(uint64_t pc) const {
  for (size_t index = first_described_from(pc); index < described_count(); ++index)
    if (const uint32_t scope = described(index, layout_.pc_entry_scope)) return scope;
  return 0;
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

#include "methods.h"

#include <algorithm>

#include "numbers.h"

namespace sonde::runtimes::hotspot {
namespace {

// A byte holds both differences where they are small.
std::vector<std::pair<uint32_t, uint32_t>> decode_lines(NumberStream stream) {
  constexpr uint8_t kLongForm = 0xff, kLineBits = 3;
  std::vector<std::pair<uint32_t, uint32_t>> lines;
  uint32_t index = 0, line = 0;
  for (uint8_t head = stream.byte(); head != 0; head = stream.byte()) {
    index += head == kLongForm ? stream.difference() : head >> kLineBits;
    line += head == kLongForm ? stream.difference() : head % (1 << kLineBits);
    lines.emplace_back(index, line);
  }
  std::ranges::stable_sort(lines, {}, [](const auto& entry) { return entry.first; });
  return lines;
}

}  // namespace

std::optional<uint32_t> Method::index_of(uint64_t address) const {
  return address - code < code_size ? std::optional<uint32_t>(address - code) : std::nullopt;
}

uint32_t Method::line_at(uint32_t bytecode_index) const {
  const auto after = std::ranges::upper_bound(lines, bytecode_index, {}, [](const auto& entry) { return entry.first; });
  return after == lines.begin() ? 0 : std::prev(after)->second;
}

void Methods::begin_round(Round round) {
  constexpr size_t kMostMethods = 1 << 18;
  round_ = round;
  if (known_.size() > kMostMethods) known_.clear();
}

std::string Methods::symbol_at(uint64_t address) const {
  return memory_.bytes(address + layout_.symbol_body, memory_.value<uint16_t>(address + layout_.symbol_length));
}

std::string Methods::symbol_in_pool(uint64_t pool, uint16_t index) const {
  if (index == 0 || index >= memory_.value<int32_t>(pool + layout_.pool_length)) return "";
  return symbol_at(memory_.word(pool + layout_.pool_size + index * sizeof(uint64_t)));
}

// The parts of it that never change.
std::string Methods::header_of(uint64_t constant_part) const {
  constexpr uint64_t kLargestHeader = 256;
  const std::string bytes = memory_.bytes(constant_part, std::min(layout_.const_method_size, kLargestHeader));
  if (bytes.empty()) return "";
  std::string header(bytes_of(constant_part));
  append_bytes(header, value_in<uint64_t>(bytes, layout_.constants));
  for (const uint64_t field : {layout_.code_size, layout_.name_index})
    append_bytes(header, value_in<uint16_t>(bytes, field));
  return header;
}

std::optional<Methods::Known> Methods::read(uint64_t address) const {
  constexpr uint32_t kMostWords = 1 << 17;
  const uint64_t constant_part = memory_.word(address + layout_.const_method);
  const auto words = memory_.value<uint32_t>(constant_part + layout_.whole_size);
  if (address % sizeof(uint64_t) != 0 || words == 0 || words > kMostWords) return std::nullopt;
  const std::string whole = memory_.bytes(constant_part, words * sizeof(uint64_t));
  const uint64_t code_size = value_in<uint16_t>(whole, layout_.code_size);
  if (layout_.const_method_size > whole.size() || code_size > whole.size() - layout_.const_method_size)
    return std::nullopt;

  const auto pool = value_in<uint64_t>(whole, layout_.constants);
  const std::string name = symbol_in_pool(pool, value_in<uint16_t>(whole, layout_.name_index));
  std::string holder = symbol_at(memory_.word(memory_.word(pool + layout_.pool_holder) + layout_.class_name));
  if (name.empty() || holder.empty()) return std::nullopt;
  // A hidden class, such as a lambda's, has its address in its name, which would differ in every run.
  holder.resize(std::min(holder.find("+0x"), holder.size()));
  const std::string source = symbol_in_pool(pool, memory_.value<uint16_t>(pool + layout_.pool_source_file));
  const std::string file = source.empty() ? holder : holder.substr(0, holder.rfind('/') + 1) + source;
  std::ranges::replace(holder, '/', '.');

  Method method{functions_.compiled(holder + '.' + name, file), constant_part + layout_.const_method_size, code_size};
  if (value_in<uint16_t>(whole, layout_.flags) & layout_.has_lines)
    method.lines =
        decode_lines({std::string_view(whole).substr(layout_.const_method_size + code_size), layout_.major_version});
  return Known{std::move(method), header_of(constant_part), round_};
}

const Method* Methods::find(uint64_t address, Round there_since) {
  const auto known = known_.find(address);
  if (known != known_.end()) {
    Known& old = known->second;
    if (old.checked_in >= there_since) return &old.method;
    const std::string header = header_of(memory_.word(address + layout_.const_method));
    const bool has_exited = header.empty() && memory_.word(layout_.heaps) == 0;
    if (has_exited || header == old.header) {
      old.checked_in = round_;
      return &old.method;
    }
  }
  std::optional<Known> fresh = read(address);
  return fresh ? &known_.insert_or_assign(address, std::move(*fresh)).first->second.method : nullptr;
}

}  // namespace sonde::runtimes::hotspot

// A tracepoint's `format` file: where each field lies in a payload, and how the kernel would print it.
// Formats and payloads may both come from a file, so a read outside the payload gives zero or nothing.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sonde/base/result.h"

namespace sonde::tracefs {

// Of the machine that recorded.
struct Abi {
  bool swapped = false;
  uint8_t long_size = sizeof(long);
};

struct Field {
  enum class Storage : uint8_t { kScalar, kArray, kDataLoc, kRelLoc };

  std::string name;
  std::string type;  // as declared, without the name: "unsigned long", "char[16]", "__data_loc char[]"
  uint32_t offset = 0;
  uint32_t size = 0;  // 0 for an array that runs to the end of the payload
  uint32_t element_size = 1;
  Storage storage = Storage::kScalar;
  bool is_signed = false;
  bool is_string = false;  // an array of char
  bool is_pointer = false;
  bool swapped = false;

  bool is_number() const { return storage == Storage::kScalar; }
  // Sign-extended where the field is signed.
  uint64_t number(std::string_view payload) const;
  // The field's bytes; for a dynamic array, the bytes that it points to.
  std::string_view bytes(std::string_view payload) const;
  // The bytes before the first NUL.
  std::string_view text(std::string_view payload) const;
  size_t element_count(std::string_view payload) const { return bytes(payload).size() / element_size; }
  uint64_t element(std::string_view payload, uint64_t index) const;
};

// One __print_flags or __print_symbolic of the print format.
struct ValueNames {
  std::string field;  // the first field that its argument mentions
  bool is_flags = false;
  std::string delimiter;
  std::vector<std::pair<uint64_t, std::string>> names;
};

struct KernelSymbol {
  std::string_view name;
  uint64_t offset = 0;
};
using SymbolLookup = std::function<std::optional<KernelSymbol>(uint64_t address)>;
// The kernel's constant strings by address, from printk_formats.
using KernelStrings = absl::flat_hash_map<uint64_t, std::string>;

struct PrintContext {
  SymbolLookup symbols;  // may be empty
  const KernelStrings* strings = nullptr;
  // Pointers are spelled 0x1f and (nil) as perf does, or 000000000000001f as the kernel does.
  bool kernel_spelling = false;
};

struct PrintProgram;

// Immutable once parsed, so threads may share it.
class EventFormat {
 public:
  static Result<EventFormat> parse(std::string_view system, std::string_view text, Abi abi = {});

  std::string system;
  std::string name;
  uint32_t id = 0;
  Abi abi;
  std::vector<Field> fields;  // the common_ ones first

  std::span<const Field> own_fields() const { return std::span(fields).subspan(common_count_); }
  const Field* field(std::string_view field_name) const;
  std::span<const ValueNames> value_names() const;
  // False where the print format is beyond us, and print() gives name=value instead.
  bool has_print_format() const { return program_ != nullptr; }

  // Appends the payload as text, without a final newline. The text is not escaped.
  void print(std::string_view payload, const PrintContext& context, std::string& out) const;
  void print_fields(std::string_view payload, std::string& out) const;

 private:
  size_t common_count_ = 0;
  std::shared_ptr<const PrintProgram> program_;
};

// The "field:" lines of a format or of header_page.
std::vector<Field> parse_fields(std::string_view text, Abi abi);
// An unsigned integer of 1, 2, 4 or 8 bytes; 0 for any other size.
uint64_t load_number(std::string_view bytes, bool swapped);

}  // namespace sonde::tracefs

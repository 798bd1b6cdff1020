#include <climits>
#include <span>

#include "dwarf_scope.h"

namespace sonde::probe {
namespace {

bool is_pointer_tag(int tag) {
  return tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type;
}

bool is_record_tag(int tag) {
  return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

std::optional<Dwarf_Die> peeled(std::optional<Dwarf_Die> type) {
  if (!type || dwarf_peel_type(&*type, &*type) != 0) return std::nullopt;
  return entry_of(*type, DW_AT_signature).value_or(*type);
}

uint64_t size_of(std::optional<Dwarf_Die> type) {
  Dwarf_Word size = 0;
  return type && dwarf_aggregate_size(&*type, &size) == 0 ? size : 0;
}

std::string name_of_type(std::optional<Dwarf_Die> type, unsigned depth) {
  if (!type || depth > kDeepestEntry) return "void";
  const int tag = tag_of(*type);
  const std::string_view own = text_of(*type, DW_AT_name);
  if (tag == DW_TAG_structure_type) return fmt::format("struct {}", own);
  if (tag == DW_TAG_union_type) return fmt::format("union {}", own);
  if (tag == DW_TAG_enumeration_type) return fmt::format("enum {}", own);
  if (tag == DW_TAG_subroutine_type) return "(function_type)";
  if (!own.empty()) return std::string(own);
  const std::string inner = name_of_type(entry_of(*type, DW_AT_type), depth + 1);
  if (is_pointer_tag(tag)) return inner + (tag == DW_TAG_pointer_type ? '*' : '&');
  return tag == DW_TAG_array_type ? inner + "[]" : inner;
}

// Nothing for a virtual base, whose place differs from object to object.
std::optional<uint64_t> bit_offset_of(Dwarf_Die member) {
  if (const auto bits = number_of(member, DW_AT_data_bit_offset)) return bits;
  std::optional<uint64_t> bytes = 0;
  if (Dwarf_Attribute attribute; dwarf_attr(&member, DW_AT_data_member_location, &attribute)) {
    Dwarf_Op* steps = nullptr;
    size_t count = 0;
    bytes = number_of(member, DW_AT_data_member_location);
    if (!bytes && dwarf_getlocation(&attribute, &steps, &count) == 0 && count == 1 && steps->atom == DW_OP_plus_uconst)
      bytes = steps->number;
  }
  if (!bytes) return std::nullopt;
  // Before DWARF 4, bits count from the most significant one of their unit.
  const auto from_top = number_of(member, DW_AT_bit_offset);
  if (!from_top) return *bytes * CHAR_BIT;
  const uint64_t unit = number_of(member, DW_AT_byte_size).value_or(size_of(entry_of(member, DW_AT_type)));
  return (*bytes + unit) * CHAR_BIT - *from_top - number_of(member, DW_AT_bit_size).value_or(0);
}

// `budget` bounds the search, as damaged types can contain themselves.
std::optional<Member> find_member(std::optional<Dwarf_Die> record, std::string_view name, unsigned& budget) {
  if (!record || budget == 0 || !is_record_tag(tag_of(*record))) return std::nullopt;
  --budget;
  std::optional<Member> inherited;
  for (Dwarf_Die child : children_of(*record)) {
    const int tag = tag_of(child);
    if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) || dwarf_hasattr(&child, DW_AT_declaration)) continue;
    const std::string_view own = text_of(child, DW_AT_name);
    const std::optional<uint64_t> offset = bit_offset_of(child);
    if (!offset) continue;
    if (!own.empty() && own == name)
      return Member{type_of(child), *offset, number_of(child, DW_AT_bit_size).value_or(0)};
    if (!own.empty() || inherited) continue;
    inherited = find_member(peeled(entry_of(child, DW_AT_type)), name, budget);
    if (inherited) inherited->bit_offset += *offset;
  }
  return inherited;
}

class DwarfType final : public Type {
 public:
  // An array of several dimensions is one entry, of which `dimension` have been indexed.
  explicit DwarfType(std::optional<Dwarf_Die> named, size_t dimension = 0)
      : named_(named), type_(peeled(named)), dimension_(dimension) {}

  Kind kind() const override {
    if (!type_) return Kind::kVoid;
    const int tag = tag_of(*type_);
    if (is_pointer_tag(tag)) return Kind::kPointer;
    if (is_record_tag(tag)) return Kind::kRecord;
    if (tag == DW_TAG_array_type) return Kind::kArray;
    if (tag != DW_TAG_base_type && tag != DW_TAG_enumeration_type) return Kind::kVoid;
    const Dwarf_Die base = peeled(entry_of(*type_, DW_AT_type)).value_or(*type_);
    const uint64_t encoding = number_of(base, DW_AT_encoding).value_or(DW_ATE_unsigned);
    if (encoding == DW_ATE_float || encoding == DW_ATE_complex_float) return Kind::kFloat;
    return encoding == DW_ATE_signed || encoding == DW_ATE_signed_char ? Kind::kSigned : Kind::kUnsigned;
  }

  uint64_t size() const override {
    if (dimension_ == 0) return size_of(type_);
    uint64_t size = size_of(entry_of(*type_, DW_AT_type));
    const std::vector<Dwarf_Die> dimensions = children_of(*type_);
    for (const Dwarf_Die dimension : std::span(dimensions).subspan(dimension_))
      size *= number_of(dimension, DW_AT_count).value_or(number_of(dimension, DW_AT_upper_bound).value_or(0) + 1);
    return size;
  }

  std::string name() const override { return name_of_type(named_, 0); }

  TypeRef element() const override {
    if (kind() == Kind::kArray && dimension_ + 1 < children_of(*type_).size())
      return std::make_shared<DwarfType>(type_, dimension_ + 1);
    return std::make_shared<DwarfType>(type_ ? entry_of(*type_, DW_AT_type) : std::nullopt);
  }

  std::optional<Member> member(std::string_view name) const override {
    constexpr unsigned kMostRecords = 1024;
    unsigned budget = kMostRecords;
    return find_member(type_, name, budget);
  }

 private:
  std::optional<Dwarf_Die> named_, type_;
  size_t dimension_;
};

}  // namespace

TypeRef type_of(Dwarf_Die die) { return std::make_shared<DwarfType>(entry_of(die, DW_AT_type)); }

}  // namespace sonde::probe

// A probe's records: how the BPF program fills them, and how a recording describes them.
#include <elf.h>

#include <climits>

#include "registers.h"
#include "sonde/probe/events.h"

namespace sonde::probe {
namespace {

// Each value is widened to 64 bits, so a field can have the widest of its sites' types.
FetchType type_of_field(const Probe& probe, size_t field) {
  FetchType type = probe.sites.front().values[field].type;
  for (const Site& site : probe.sites)
    if (site.values[field].type.size > type.size) type = site.values[field].type;
  return type;
}

std::string conversion_for(const FetchType& type) {
  using enum FetchType::Kind;
  if (type.is_string()) return R"(\"%s\")";
  if (type.kind == kCharacter) return "'%c'";
  if (type.kind == kSymbol) return "%pS";
  // Readers do not extend the sign of a narrow field by themselves.
  const std::string_view width = type.size == 1 ? "hh" : type.size == 2 ? "h" : type.size == 4 ? "" : "L";
  if (type.kind == kSigned || type.kind == kUnsigned)
    return fmt::format("%{}{}", width, type.kind == kSigned ? 'd' : 'u');
  return fmt::format("0x%{}x", width);
}

Result<ProbeArgument> argument_for(const Fetch& fetch, const Probe& probe, const Site& site) {
  using enum Fetch::Base;
  const FetchType& type = fetch.type;
  if (fetch.reads.size() > kMostProbeReads) return fail("it follows more than {} pointers", int{kMostProbeReads});
  if (fetch.base == kFileOffset && probe.is_return)
    return fail("a program's global variables cannot be found at a return").with_hint("fetch it at the entry");
  ProbeArgument argument{.start = fetch.value,
                         .base = kNoProbeRegister,
                         .index = kNoProbeRegister,
                         .scale = static_cast<uint8_t>(fetch.scale),
                         .reads = static_cast<uint8_t>(fetch.reads.size()),
                         .kind = kProbeUnsigned,
                         .size = type.size,
                         .is_text = type.is_string()};
  if (fetch.base == kRegister) argument.base = register_offset(fetch.number, probe.machine);
  if (fetch.base == kReturnValue) argument.base = register_offset(result_register(probe.machine), probe.machine);
  if (fetch.base == kFileOffset) {
    argument.base = register_offset(program_counter(probe.machine), probe.machine);
    argument.start = static_cast<int64_t>(fetch.value - site.offset);
  }
  if (fetch.scale) argument.index = register_offset(fetch.index, probe.machine);
  for (size_t read = 0; read < fetch.reads.size(); ++read) argument.offsets[read] = fetch.reads[read].offset;

  if (type.kind == FetchType::Kind::kSigned) argument.kind = kProbeSigned;
  if (type.is_string()) argument.kind = fetch.base == kComm ? kProbeComm : kProbeString;
  if (fetch.base == kUnknown) argument.kind = kProbeUnknown;
  constexpr unsigned kAllBits = sizeof(uint64_t) * CHAR_BIT;
  argument.right_shift = kAllBits - (type.bit_width ? type.bit_width : type.size * CHAR_BIT);
  argument.left_shift = argument.right_shift - type.bit_offset;
  return argument;
}

}  // namespace

bpf::ProbeFormat format_of(const Probe& probe) {
  const std::string address = probe.is_return ? "__probe_ret_ip" : "__probe_ip";
  std::vector<bpf::ProbeFormat::Field> fields{
      {"unsigned long " + address, offsetof(ProbeRecord, ip), sizeof(uint64_t)}};
  std::string pattern = "(%lx)";
  std::string values = "REC->" + address;
  for (size_t field = 0; field < probe.fields.size(); ++field) {
    const std::string& name = probe.fields[field];
    const FetchType type = type_of_field(probe, field);
    const size_t offset = offsetof(ProbeRecord, arguments) + field * sizeof(uint64_t);
    const bool is_signed = type.kind == FetchType::Kind::kSigned;
    if (type.is_string())
      fields.push_back({"__data_loc char[] " + name, offset, sizeof(uint32_t)});
    else
      fields.push_back(
          {fmt::format("{}{} {}", is_signed ? 's' : 'u', type.size * CHAR_BIT, name), offset, type.size, is_signed});
    pattern += fmt::format(" {}={}", name, conversion_for(type));
    values += type.is_string() ? fmt::format(", __get_str({})", name) : ", REC->" + name;
  }
  return {std::move(fields), fmt::format("\"{}\", {}", pattern, values)};
}

Result<std::vector<bpf::ProbePlace>> places_of(const Probe& probe, uint32_t index) {
  if (probe.fields.size() > kMostProbeArguments)
    return fail("{} has {} arguments, and the limit is {}", probe.name(), probe.fields.size(), int{kMostProbeArguments})
        .with_hint("name those that you need");
  for (const std::string& field : probe.fields)
    if (field.starts_with("common_") || field.starts_with("__probe_"))
      return fail("'{}' is like the fields that every probe has", field).with_hint("write NAME= before it");
  const bool stops_past_trap = probe.path.empty() && !probe.is_return && probe.machine == EM_X86_64;
  std::vector<bpf::ProbePlace> places;
  for (const Site& site : probe.sites) {
    bpf::ProbePlace place{probe.name(), probe.path, site.symbol, site.offset, site.semaphore_offset, probe.is_return};
    place.site = {
        .event = index, .argument_count = static_cast<uint32_t>(site.values.size()), .trap_bytes = stops_past_trap};
    for (size_t field = 0; field < site.values.size(); ++field) {
      Result<ProbeArgument> argument = argument_for(site.values[field], probe, site);
      if (!argument) return argument.take_error().within(fmt::format("'{}' of {}", probe.fields[field], probe.name()));
      place.site.arguments[field] = *argument;
    }
    places.push_back(std::move(place));
  }
  return places;
}

}  // namespace sonde::probe

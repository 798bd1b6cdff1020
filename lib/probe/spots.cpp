#include "spots.h"

#include <elf.h>

#include <algorithm>
#include <set>

#include "btf.h"
#include "dwarf_scope.h"
#include "sonde/base/text.h"
#include "sonde/unwind/instruction.h"

namespace sonde::probe {
namespace {

using Spots = std::vector<Spot>;

std::string shown_name(std::string_view symbol) { return symbols::demangle(source_name(symbol)); }

Result<Spots> find_markers(const Point& point, const Image& image) {
  if (image.is_kernel()) return usage_error("a USDT marker is in a program").with_hint("name the program with -x");
  Spots spots;
  std::vector<std::string> known;
  for (Marker& marker : markers_of(image.file()->elf())) {
    known.push_back(fmt::format("{}:{}", marker.provider, marker.name));
    if (glob_match(point.provider, marker.provider) && glob_match(point.function, marker.name))
      spots.push_back({marker.address, marker.name, std::nullopt, marker});
  }
  if (!spots.empty()) return spots;
  if (known.empty())
    return fail("{} has no USDT markers", image.name()).with_hint("they may be in one of its libraries");
  const std::string wanted = fmt::format("{}:{}", point.provider, point.function);
  std::ranges::sort(known);
  known.erase(std::unique(known.begin(), known.end()), known.end());
  return fail("{} has no marker '{}'", image.name(), wanted)
      .with_hint(suggest(wanted, known, fmt::format("'sonde list usdt:{}' shows those that it has", image.path())));
}

// A function's own code, and with `inlined` its copies too.
Result<Spots> find_functions(const Point& point, Image& image, bool inlined, std::vector<Notice>& notices) {
  const FunctionPattern pattern(point.function);
  const Result<Dwarf*> dwarf = image.dwarf();
  if (!dwarf && !point.file.empty()) return dwarf.error();
  if (!dwarf && image.should_have_dwarf())
    notices.push_back({"inlined copies cannot be found: " + dwarf.error().message, dwarf.error().hint});
  Spots spots;
  bool is_indirect = false;
  for (const ImageSymbol& symbol : image.symbols()) {
    if (!symbol.is_function || !point.file.empty() || !pattern.matches(symbol.name)) continue;
    is_indirect |= symbol.indirect;
    if (!symbol.indirect)
      spots.push_back({.address = symbol.address, .function = shown_name(symbol.name), .is_entry = true});
  }
  if (is_indirect && !pattern.has_wildcards())
    return fail("'{}' is one of several functions, which {} chooses among when it is loaded", point.function,
                image.name())
        .with_hint(fmt::format("probe those, which its debug package names, as in '__{}_*'", point.function));
  size_t left_out = 0;
  for (const FunctionCopy& copy : dwarf ? copies_named(*dwarf, pattern, point.file) : std::vector<FunctionCopy>()) {
    const ImageSymbol* const host = image.function_at(copy.entry);
    if (host ? !copy.is_inlined() && (is_fragment(host->name) || host->indirect) : image.is_kernel()) continue;
    if (copy.is_inlined() && !inlined)
      ++left_out;
    else
      spots.push_back({copy.entry, shown_name(copy.symbol()), copy, std::nullopt, !copy.is_inlined()});
  }
  if (spots.empty() && left_out)
    return fail("'{}' is always inlined, so it has no entry or return of its own", point.function)
        .with_hint("probe its caller, or the function without %return, an offset or --no-inlines");
  if (spots.empty()) return no_such_function(image, point.function);
  if (left_out)
    notices.push_back(
        {fmt::format("'{}' is also inlined in {} places, which are not probed", point.function, left_out)});
  return spots;
}

Result<Spots> find_address(uint64_t address, const Image& image) {
  if (image.is_kernel()) address -= image.slide();
  const ImageSymbol* const host = image.function_at(address);
  return Spots{
      {.address = address, .function = fmt::format("abs_{:x}", address), .is_entry = host && host->address == address}};
}

// The kernel checks its own code so, but would put a breakpoint in the midst of a program's instruction.
Status check_instruction_starts(const Image& image, uint64_t address) {
  const ImageSymbol* const host = image.function_at(address);
  if (image.is_kernel() || !host || image.machine() != EM_X86_64) return {};
  uint64_t start = host->address;
  for (;;) {
    if (start == address) return {};
    const auto instruction = unwind::decode_x86(image.file()->elf().bytes_at(start, unwind::kLongestInstruction));
    if (!instruction) return fail("cannot tell whether an instruction starts at {}", describe_address(image, address));
    if (start + instruction->size > address)
      return fail("{} is in the midst of an instruction", describe_address(image, address))
          .with_hint(fmt::format("that one starts at {}", describe_address(image, start)));
    start += instruction->size;
  }
}

Status add_offset(uint64_t offset, const Image& image, Spot& spot) {
  const ImageSymbol* const host = image.function_at(spot.address);
  if (host && image.function_at(spot.address + offset) != host)
    return fail("{}+{} is past the end of the function", spot.function, offset);
  spot.address += offset;
  spot.is_entry = false;
  spot.copy.reset();
  return check_instruction_starts(image, spot.address);
}

Status keep_matching_lines(const std::string& pattern, const Image& image, std::vector<LinePlace>& places) {
  const auto is_space = [](char letter) { return letter == ' ' || letter == '\t'; };
  std::map<std::string, std::vector<std::string>> sources;
  for (const LinePlace& place : places)
    if (!sources.contains(place.path)) sources.emplace(place.path, SONDE_TRY(image.read_source(place.path)));
  std::erase_if(places, [&](const LinePlace& place) {
    const std::vector<std::string>& lines = sources.at(place.path);
    std::string line = place.line <= lines.size() ? lines[place.line - 1] : "";
    std::erase_if(line, is_space);
    return !glob_match(pattern, line);
  });
  return {};
}

Result<Spots> find_lines(const Point& point, Image& image, bool inlined) {
  Dwarf* const dwarf = SONDE_TRY(image.dwarf());
  const uint32_t first = point.line.value_or(0);
  std::vector<LinePlace> places;
  if (point.function.empty()) {
    places = lines_of_file(dwarf, point.file, first, point.line.value_or(UINT32_MAX));
  } else {
    for (const FunctionCopy& copy : SONDE_TRY(copies_of(point.function, point.file, image)))
      for (LinePlace& place : lines_of_copy(copy, copy.line() + first, point.line ? copy.line() + first : UINT32_MAX))
        places.push_back(std::move(place));
  }
  if (!point.pattern.empty()) SONDE_TRY(keep_matching_lines(point.pattern, image, places));
  Spots spots;
  for (const LinePlace& place : places) {
    const bool is_own = !place.copy.is_inlined();
    if ((is_own || inlined) && (!image.is_kernel() || image.function_at(place.address)))
      spots.push_back({place.address, shown_name(place.copy.symbol()), place.copy, std::nullopt,
                       is_own && place.address == place.copy.entry});
  }
  if (!spots.empty()) return spots;
  const std::string& whole = point.function.empty() ? point.file : point.function;
  const std::string which = point.line ? std::to_string(*point.line) : fmt::format("like '{}'", point.pattern);
  return fail("{} has no code for a line {} of {}", image.name(), which, whole)
      .with_hint(fmt::format("'sonde probe -L {}' numbers the lines that have some", whole));
}

std::optional<FunctionCopy> copy_at(const Spot& spot, Image& image) {
  if (spot.copy) return spot.copy;
  const Result<Dwarf*> dwarf = image.dwarf();
  const std::vector<FunctionCopy> copies = dwarf ? copies_at(*dwarf, spot.address) : std::vector<FunctionCopy>();
  if (copies.empty()) return std::nullopt;
  return spot.is_entry ? copies.front() : copies.back();
}

Result<Spots> find_unordered(const Point& point, Image& image, const SearchLimits& limits,
                             std::vector<Notice>& notices) {
  if (point.is_marker()) return find_markers(point, image);
  if (point.is_by_line() && (point.line != 0U || point.function.empty()))
    return find_lines(point, image, limits.inlined);
  if (const auto address = point.function.starts_with("0x") ? parse_offset(point.function) : std::nullopt) {
    SONDE_TRY(check_instruction_starts(image, *address));
    return find_address(*address, image);
  }
  return find_functions(point, image, limits.inlined && !point.is_return && point.offset == 0, notices);
}

// Sorts them. Of those at one address, a function's own entry is kept.
void drop_repeats(Spots& spots) {
  std::ranges::stable_sort(spots, {}, [](const Spot& spot) { return std::pair(spot.address, !spot.is_entry); });
  const auto is_same = [](const Spot& a, const Spot& b) { return a.address == b.address; };
  spots.erase(std::unique(spots.begin(), spots.end(), is_same), spots.end());
}

// The dynamic symbols are those that a file defines, and those that it needs.
bool is_imported(const Image& image, const std::string& name) {
  const auto is_it = [&name](const ImageSymbol& symbol) { return source_name(symbol.name) == name; };
  const bool is_dynamic = image.file()->elf().section(".dynstr").find('\0' + name + '\0') != std::string_view::npos;
  return is_dynamic && std::ranges::none_of(image.symbols(), is_it);
}

}  // namespace

Result<std::vector<FunctionCopy>> copies_of(const std::string& function, const std::string& file, Image& image) {
  Dwarf* const dwarf = SONDE_TRY(image.dwarf());
  const FunctionPattern pattern(function);
  std::vector<FunctionCopy> copies = copies_named(dwarf, pattern, file);
  if (!copies.empty()) return copies;
  // DWARF knows a function by only one of its names.
  for (const ImageSymbol& symbol : image.symbols()) {
    if (!symbol.is_function || !file.empty() || !pattern.matches(symbol.name)) continue;
    copies = copies_at(dwarf, symbol.address);
    if (copies.empty()) return fail("the DWARF of {} does not describe '{}'", image.name(), function);
    return std::vector{copies.front()};
  }
  return no_such_function(image, function);
}

Result<Spots> find_spots(const Point& point, Image& image, const SearchLimits& limits, bool needs_variables,
                         std::vector<Notice>& notices) {
  Spots spots = SONDE_TRY(find_unordered(point, image, limits, notices));
  drop_repeats(spots);
  if (spots.size() > limits.most_places)
    return fail("that is {} places to probe, and the limit is {}", spots.size(), limits.most_places)
        .with_hint("narrow it, as with FUNCTION@FILE; 'sonde probe' also has --no-inlines and --max-probes");
  for (Spot& spot : spots) {
    if (point.offset) SONDE_TRY(add_offset(point.offset, image, spot));
    if (point.is_return && !spot.is_entry)
      return fail("{} is not the entry of a function", describe_address(image, spot.address));
    if (!needs_variables || !spot.is_entry || point.is_return) continue;
    spot.copy = copy_at(spot, image);
    if (!spot.copy || !spills_parameters(*image.file(), *spot.copy)) continue;
    spot.address = end_of_prologue(*spot.copy);
    spot.is_entry = spot.address == spot.copy->entry;
  }
  return spots;
}

Scope scope_at(const Spot& spot, Image& image, bool is_return, bool needs_types) {
  Scope scope{image.machine(), image.is_kernel(), is_return};
  if (spot.marker) {
    for (Fetch& fetch : parse_marker_arguments(spot.marker->arguments, image.machine()))
      scope.variables.push_back({fmt::format("arg{}", scope.variables.size() + 1), nullptr, std::move(fetch), true});
    return scope;
  }
  const ImageSymbol* const host = image.function_at(spot.address);
  const auto is_rearranged = [&](std::string_view mark) { return host && host->name.find(mark) != std::string::npos; };
  const bool is_clone = is_rearranged(".isra.") || is_rearranged(".constprop.") || is_rearranged(".part.");
  scope.has_arguments_in_place = spot.is_entry && !is_return && !is_clone && !image.is_written_in_go();
  if (!needs_types) return scope;
  if (const std::optional<FunctionCopy> copy = copy_at(spot, image)) {
    describe_from_dwarf(*image.file(), *copy, spot.address, scope);
  } else if (image.is_kernel() && image.can_be_probed() && host) {
    const auto types = image.kernel_types(std::string(host->module));
    const Status described = types ? describe_from_btf(*types, std::string(host->name), scope) : types.error();
    if (!described) scope.why_no_names = described.error();
  } else if (const Result<Dwarf*> dwarf = image.dwarf(); !dwarf) {
    scope.why_no_names = dwarf.error();
  } else {
    scope.why_no_names =
        fail("the DWARF of {} does not describe {}", image.name(), spot.function)
            .with_hint("build it with -g and without -gsplit-dwarf; arg1, arg2 and so on need neither");
  }
  return scope;
}

std::string describe_address(const Image& image, uint64_t address) {
  const ImageSymbol* const host = image.function_at(address);
  return host ? fmt::format("{}+{}", symbols::demangle(host->name), address - host->address)
              : fmt::format("{:#x}", address);
}

Error no_such_function(const Image& image, const std::string& name) {
  if (!image.is_kernel() && is_imported(image, name))
    return fail("{} has no function '{}', but takes it from a library", image.name(), name)
        .with_hint(fmt::format("name that library in its place; 'ldd {}' lists them", image.path()));
  std::set<std::string> known;
  for (const ImageSymbol& symbol : image.symbols())
    if (symbol.is_function && symbol.name.size() < 2 * name.size()) known.emplace(source_name(symbol.name));
  const std::string lister = image.is_kernel() ? "sonde probe -F" : fmt::format("sonde probe -x {} -F", image.path());
  const std::string_view stripped = image.is_kernel() || !image.file()->debug_file().section(".symtab").empty()
                                        ? ""
                                        : "; it is stripped, and its debug package names more";
  return fail("{} has no function '{}'", image.name(), name)
      .with_hint(suggest(name, {known.begin(), known.end()}, fmt::format("'{}' lists them{}", lister, stripped)));
}

}  // namespace sonde::probe

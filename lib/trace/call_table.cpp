#include "sonde/trace/call_table.h"

#include <algorithm>
#include <map>

#include "signatures.h"
#include "sonde/base/text.h"
#include "sonde/script/syscall_names.h"
#include "unused_arguments.h"
#include "value_names.h"

namespace sonde::trace {
namespace {

using Style = Parameter::Style;

struct ParameterType {
  std::string_view letter;
  Style style;
  DetailKind detail = kNoDetail;
};

constexpr ParameterType kParameterTypes[] = {
    {"i", Style::kInt},
    {"n", Style::kDescriptor},  // any number whose 0 is worth showing
    {"l", Style::kLong},
    {"u", Style::kSize},
    {"x", Style::kHex},
    {"o", Style::kOctal},
    {"f", Style::kDescriptor, kDetailFile},
    {"d", Style::kFolder, kDetailFile},
    {"s", Style::kHex, kDetailString},
    {"a", Style::kHex, kDetailAddress},
    {"p", Style::kHex, kDetailPeer},
    {"m", Style::kHex, kDetailMessage},
    {"t", Style::kHex, kDetailTime},
    {"2", Style::kHex, kDetailPair},
    {"e", Style::kHex, kDetailProgram},
    {"v", Style::kHex, kDetailCommandLine},
};

// For a parameter that does not say.
std::string_view usual_type(std::string_view name) {
  constexpr std::pair<std::string_view, std::string_view> kUsual[] = {
      {"fd", "f"},   {"dfd", "d"},    {"filename", "s"}, {"pathname", "s"}, {"path", "s"},
      {"buf", "x"},  {"addr", "x"},   {"flags", "x"},    {"count", "u"},    {"len", "u"},
      {"size", "u"}, {"offset", "l"}, {"mode", "o"},     {"sig", "SIGNAL"}};
  for (const auto& [known, type] : kUsual)
    if (known == name) return type;
  return "i";
}

Parameter parameter_of(std::string_view word) {
  const std::string_view name = take_until(word, ':');
  const std::string_view type = word.empty() ? usual_type(name) : word;
  for (const ParameterType& known : kParameterTypes)
    if (known.letter == type) return {name, known.style, known.detail};
  return {name, Style::kNamed, kNoDetail, find_value_names(type)};
}

CallRole role_of(std::string_view name) {
  if (name == "close") return kCallCloses;
  if (name == "execve" || name == "execveat") return kCallExecutes;
  if (name == "fork" || name == "vfork" || name == "clone" || name == "clone3") return kCallForks;
  return name == "exit" || name == "exit_group" ? kCallEndsThread : kCallReturns;
}

using Signatures = std::map<std::string_view, Signature>;

void add_signatures(std::string_view text, Signatures& signatures) {
  for (const std::string_view line : split(text, '\n')) {
    for (const std::string_view call : split(line, ';')) {
      const std::vector<std::string_view> words = split(call, ' ');
      Signature signature{
          .name = words.front(), .role = role_of(words.front()), .unused = unused_arguments_of(words.front())};
      for (const std::string_view word : std::span(words).subspan(1)) {
        if (word.starts_with('='))
          signature.result = parameter_of(word);
        else
          signature.parameters.push_back(parameter_of(word));
      }
      signatures[words.front()] = std::move(signature);
    }
  }
}

Signature bare_signature(std::string_view name) {
  Signature signature{name};
  for (const std::string_view word : {"arg0", "arg1", "arg2", "arg3", "arg4", "arg5"})
    signature.parameters.push_back({word, Style::kHex});
  return signature;
}

// A 32-bit program's times have 32 bits, but for the calls that were added for 64.
void forget_narrow_times(Signature& signature) {
  if (signature.name.ends_with("time64")) return;
  for (Parameter& parameter : signature.parameters)
    if (parameter.detail == kDetailTime) parameter.detail = kNoDetail;
}

}  // namespace

CallTable::CallTable() : signatures_(kCallIds, bare_signature("")) {
  Signatures known;
  const auto place = [&](const std::map<int64_t, std::string_view>& names, uint32_t first_id) {
    for (const auto& [number, name] : names) {
      if (number >= kOtherCall) continue;
      Signature& signature = signatures_[first_id + number];
      signature = known.contains(name) ? known[name] : bare_signature(name);
      if (is_32_bit(first_id)) forget_narrow_times(signature);
    }
  };
  add_signatures(signature_text(), known);
  place(script::syscall_names(""), 0);
  add_signatures(narrow_signature_text(), known);
  place(script::narrow_syscall_names(), kCallNumbers);
}

std::string CallTable::name(uint32_t id) const {
  if (!(*this)[id].name.empty()) return std::string((*this)[id].name);
  return id % kCallNumbers == kOtherCall ? "syscall_other" : fmt::format("syscall_{}", id % kCallNumbers);
}

Result<std::vector<bool>> CallTable::select(std::span<const std::string> names) const {
  const bool lists_exceptions = names.empty() || names.front().starts_with('!');
  std::vector<bool> chosen(kCallIds, lists_exceptions);
  std::vector<std::string> all;
  all.reserve(kCallIds);
  for (uint32_t id = 0; id < kCallIds; ++id) all.push_back(name(id));
  for (std::string_view pattern : names) {
    const bool is_exception = lists_exceptions || pattern.starts_with('!');
    if (pattern.starts_with('!')) pattern.remove_prefix(1);
    bool matches_any = false;
    for (uint32_t id = 0; id < kCallIds; ++id) {
      if (!glob_match(pattern, all[id])) continue;
      chosen[id] = !is_exception;
      matches_any = true;
    }
    if (matches_any) continue;
    std::ranges::sort(all);
    all.erase(std::unique(all.begin(), all.end()), all.end());
    return usage_error("there is no system call '{}'", pattern)
        .with_hint(
            suggest(pattern, all, "'man 2 syscalls' lists them; an event has a colon, as in sched:sched_switch"));
  }
  return chosen;
}

}  // namespace sonde::trace

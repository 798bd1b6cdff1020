#include "sonde/flamegraph/label.h"

#include <algorithm>
#include <iterator>

#include "sonde/symbols/object.h"

namespace sonde::flamegraph {
namespace {

std::string name_of_unnamed_code(const symbols::Object& object) {
  if (object.kind() == symbols::ObjectKind::kJit) return "[JIT]";
  return object.name().starts_with('[') ? object.name() : '[' + object.name() + ']';
}

}  // namespace

CodeKind code_kind_of(replay::FrameKind kind) {
  switch (kind) {
    case replay::FrameKind::kNative:
      return CodeKind::kUser;
    case replay::FrameKind::kKernel:
      return CodeKind::kKernel;
    case replay::FrameKind::kInlined:
      return CodeKind::kInlined;
    case replay::FrameKind::kJit:
      return CodeKind::kJit;
    case replay::FrameKind::kInterpreted:
      return CodeKind::kInterpreted;
    case replay::FrameKind::kInterpreter:
      return CodeKind::kInterpreter;
  }
  return CodeKind::kUser;
}

std::string_view kind_name(CodeKind kind) {
  switch (kind) {
    case CodeKind::kUser:
      return "user";
    case CodeKind::kKernel:
      return "kernel";
    case CodeKind::kInlined:
      return "inlined";
    case CodeKind::kJit:
      return "JIT";
    case CodeKind::kThread:
      return "thread";
    case CodeKind::kInterpreted:
      return "interpreted";
    case CodeKind::kInterpreter:
      return "interpreter";
  }
  return "";
}

uint32_t kind_number(CodeKind kind) {
  return std::find(std::begin(kCodeKinds), std::end(kCodeKinds), kind) - std::begin(kCodeKinds);
}

Label label_of(const replay::Function& function) {
  const symbols::Object& object = *function.object;
  return {function.resolved() ? function.name : name_of_unnamed_code(object), object.name(),
          code_kind_of(function.kind), object.is_source()};
}

bool is_waiting(const Label& label) {
  return label.kind != CodeKind::kThread && (label.name == "[sleeping]" || label.name == "[waiting for a CPU]");
}

std::string_view stable_name(std::string_view name) {
  size_t end = std::min(name.find(" [clone ."), name.find("@@", 1));
  for (const std::string_view ending :
       {".isra", ".constprop", ".part", ".cold", ".lto_priv", ".llvm", ".localalias", ".__uniq"}) {
    for (size_t at = name.find(ending, 1); at < end; at = name.find(ending, at + 1)) {
      // Go and Java names have dots of their own, so most endings count only with a number after them.
      const std::string_view rest = name.substr(at + ending.size());
      const bool numbered = rest.size() > 1 && rest[0] == '.' && rest[1] >= '0' && rest[1] <= '9';
      if (numbered || (rest.empty() && (ending == ".cold" || ending == ".localalias"))) end = at;
    }
  }
  return name.substr(0, end);
}

std::string_view without_scopes(std::string_view name, size_t room) {
  constexpr std::string_view kSeparator = "::";
  size_t start = 0;
  int nesting = 0;
  for (size_t at = 0; at < name.size() && name.size() - start > room; ++at) {
    if (name[at] == '<' || name[at] == '(') ++nesting;
    const bool ends_arrow = name.substr(0, at + 1).ends_with("->");
    if ((name[at] == '>' && !ends_arrow) || name[at] == ')') --nesting;
    if (nesting == 0 && name.substr(at).starts_with(kSeparator)) start = at + kSeparator.size();
  }
  return name.substr(start);
}

}  // namespace sonde::flamegraph

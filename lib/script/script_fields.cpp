#include "sonde/script/script_fields.h"

#include <algorithm>
#include <span>

#include "sonde/base/text.h"

namespace sonde::script {
namespace {

struct FieldFacts {
  std::string_view name;
  ScriptField field;
  uint64_t needs;  // any of these bits of sample_type
  std::string_view attribute;
  std::string_view record_option;
};

constexpr FieldFacts kScriptFields[] = {
    {"comm", kFieldComm},
    {"tid", kFieldTid, PERF_SAMPLE_TID, "TID"},
    {"pid", kFieldPid, PERF_SAMPLE_TID, "TID"},
    {"time", kFieldTime, PERF_SAMPLE_TIME, "TIME"},
    {"cpu", kFieldCpu, PERF_SAMPLE_CPU, "CPU", "--sample-cpu"},
    {"event", kFieldEvent},
    {"trace", kFieldTrace},
    {"ip", kFieldIp, PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN, "IP"},
    {"sym", kFieldSymbol},
    {"dso", kFieldObject},
    {"addr", kFieldAddress, PERF_SAMPLE_ADDR, "ADDR", "-d"},
    {"symoff", kFieldSymbolOffset},
    {"srcline", kFieldSourceLine},
    {"period", kFieldPeriod},
    {"weight", kFieldWeight, PERF_SAMPLE_WEIGHT_TYPE, "WEIGHT", "-W"},
    {"ins_lat", kFieldLatency, PERF_SAMPLE_WEIGHT_STRUCT, "WEIGHT_STRUCT", "-W"},
    {"data_src", kFieldDataSource, PERF_SAMPLE_DATA_SRC, "DATA_SRC", "-d"},
    {"brstack", kFieldBranches, PERF_SAMPLE_BRANCH_STACK, "BRANCH_STACK", "-b"},
    {"brstacksym", kFieldBranchSymbols, PERF_SAMPLE_BRANCH_STACK, "BRANCH_STACK", "-b"},
    {"brstackoff", kFieldBranchOffsets, PERF_SAMPLE_BRANCH_STACK, "BRANCH_STACK", "-b"},
    {"iregs", kFieldInterruptRegisters, PERF_SAMPLE_REGS_INTR, "IREGS", "-I"},
    {"uregs", kFieldUserRegisters, PERF_SAMPLE_REGS_USER, "UREGS", "--user-regs"},
    {"cgroup", kFieldCgroup, PERF_SAMPLE_CGROUP, "CGROUP", "--all-cgroups"},
    {"misc", kFieldMisc},
    {"phys_addr", kFieldPhysicalAddress, PERF_SAMPLE_PHYS_ADDR, "PHYS_ADDR", "--phys-data"},
    {"data_page_size", kFieldDataPageSize, PERF_SAMPLE_DATA_PAGE_SIZE, "DATA_PAGE_SIZE", "--data-page-size"},
    {"code_page_size", kFieldCodePageSize, PERF_SAMPLE_CODE_PAGE_SIZE, "CODE_PAGE_SIZE", "--code-page-size"},
};

Result<uint32_t> field_named(std::string_view name) {
  std::vector<std::string> names;
  for (const FieldFacts& facts : kScriptFields) {
    if (facts.name == name) return facts.field;
    names.emplace_back(facts.name);
  }
  return fail("sonde has no field '{}'", name).with_hint(suggest(name, names, "choose from " + join(names, ", ")));
}

}  // namespace

size_t ScriptFields::kind_of(const perf_event_attr& attr) {
  return attr.type < PERF_TYPE_MAX && attr.type != PERF_TYPE_HW_CACHE ? attr.type : uint32_t{PERF_TYPE_HARDWARE};
}

Status ScriptFields::parse(std::string_view text) {
  constexpr std::pair<std::string_view, perf_type_id> kKinds[] = {{"hw", PERF_TYPE_HARDWARE},
                                                                  {"sw", PERF_TYPE_SOFTWARE},
                                                                  {"trace", PERF_TYPE_TRACEPOINT},
                                                                  {"raw", PERF_TYPE_RAW},
                                                                  {"break", PERF_TYPE_BREAKPOINT}};
  std::span<Choice> chosen(choices_);
  if (text.find(':') != std::string_view::npos) {
    const std::string_view kind = take_until(text, ':');
    const auto* found =
        std::find_if(std::begin(kKinds), std::end(kKinds), [&](auto& known) { return known.first == kind; });
    if (found == std::end(kKinds))
      return fail("'{}' is not a kind of event", kind).with_hint("write hw:, sw:, trace:, raw: or break:");
    chosen = chosen.subspan(found->second, 1);
  }
  Choice change;
  for (const std::string_view word : split(text, ',')) {
    const bool signed_word = word[0] == '+' || word[0] == '-';
    const uint32_t field = SONDE_TRY(field_named(word.substr(signed_word)));
    if (word[0] == '+')
      change.added |= field;
    else if (word[0] == '-')
      change.removed |= field;
    else
      change.only = change.only.value_or(0) | field;
  }
  if (change.only && (change.added || change.removed))
    return fail("a list of fields cannot be mixed with +field and -field").with_hint("give -F twice");
  if (!change.added && !change.removed) change.only = change.only.value_or(0);
  for (Choice& choice : chosen)
    choice = change.only ? change
                         : Choice{choice.only, (choice.added & ~change.removed) | change.added,
                                  (choice.removed & ~change.added) | change.removed};
  return {};
}

uint32_t ScriptFields::for_event(const perf_event_attr& attr, bool shows_stacks) const {
  constexpr uint32_t kAlways = kFieldComm | kFieldTid | kFieldCpu | kFieldTime | kFieldEvent;
  constexpr uint32_t kPlace = kFieldIp | kFieldSymbol | kFieldSymbolOffset | kFieldObject;
  const bool tracepoint = attr.type == PERF_TYPE_TRACEPOINT;
  uint32_t fields = kAlways | (tracepoint ? kFieldTrace : kFieldPeriod) | (!tracepoint || shows_stacks ? kPlace : 0);
  if (attr.type == PERF_TYPE_RAW) fields |= kFieldAddress | kFieldWeight | kFieldPhysicalAddress;
  const Choice& choice = choices_[kind_of(attr)];
  fields = (choice.only.value_or(fields) | choice.added) & ~choice.removed;
  for (const FieldFacts& facts : kScriptFields)
    if (facts.needs && !(attr.sample_type & facts.needs)) fields &= ~facts.field;
  return tracepoint ? fields : fields & ~kFieldTrace;
}

Status ScriptFields::check(const perfdata::Metadata& metadata, bool as_perf) const {
  for (const FieldFacts& facts : kScriptFields) {
    bool asked = false, recorded = false;
    for (const perfdata::Event& event : metadata.events) {
      const Choice& choice = choices_[kind_of(event.attr)];
      asked |= ((choice.only.value_or(0) | choice.added) & ~choice.removed & facts.field) != 0;
      recorded |= !facts.needs || (event.attr.sample_type & facts.needs);
    }
    // perf2bolt looks for these very words.
    if (asked && !recorded && !(as_perf && facts.needs == PERF_SAMPLE_BRANCH_STACK))
      return fail("Samples for '{}' event do not have {} attribute set. Cannot print '{}' field.",
                  metadata.events.front().name, facts.attribute, facts.name)
          .with_hint(facts.record_option.empty()
                         ? "drop it from -F"
                         : fmt::format("record with {}, or drop it from -F", facts.record_option));
  }
  return {};
}

}  // namespace sonde::script

#include "sonde/timeline/fields.h"

#include <algorithm>
#include <cctype>

#include "sonde/base/text.h"

namespace sonde::timeline {
namespace {

constexpr uint8_t kInHardirq = 0x08, kInSoftirq = 0x10, kInNmi = 0x40;

// Events whose text is not name=value pairs, or holds task names, which may look like anything. {#x} is a decimal
// number, {%x} a hexadecimal one, {@x} a device's "major,minor" and {x} the shortest text that lets the rest match.
struct Spelling {
  std::string_view event, pattern;
};
constexpr Spelling kSpellings[] = {
    {"sched_switch",
     "prev_comm={prev_comm} prev_pid={#prev_pid} prev_prio={#prev_prio} prev_state={prev_state} "
     "{}next_comm={next_comm} next_pid={#next_pid} next_prio={#next_prio}{}"},
    {"sched_switch",
     "{prev_comm}:{#prev_pid} [{#prev_prio}] {prev_state} ==> {next_comm}:{#next_pid} [{#next_prio}]{}"},
    {"sched_wak", "comm={comm} pid={#pid} prio={#prio} {}target_cpu={#target_cpu}{}"},
    {"sched_wak", "{comm}:{#pid} [{#prio}]{} CPU:{#target_cpu}{}"},
    {"block_rq_complete", "{@dev} {rwbs} ({cmd}) {#sector} + {#nr_sector} {}[{#error}]"},
    {"block_rq_", "{@dev} {rwbs} {#bytes} ({cmd}) {#sector} + {#nr_sector} {}[{comm}]"},
    {"ext4_sync_file_enter", "dev {@dev} ino {#ino} parent {#parent} datasync {#datasync}{}"},
    {"ext4_sync_file_exit", "dev {@dev} ino {#ino} ret {#ret}"},
    {"workqueue_execute_", "work struct {%work}: function {function}"},
    {"workqueue_execute_", "work struct {work}: function {function}"},
    {"workqueue_execute_", "work struct {%work}"},
    {"clock_", "{name} state={#state} cpu_id={#cpu_id}"},
    {"clk_set_rate", "{name} {#rate}"},
    {"softirq_", "vec={#vec} [action={action}]"},
    {"funcgraph_entry", "--> {func} ({#depth}){}"},
    {"funcgraph_exit", "<-- {func} ({#depth}) (start: {%calltime}  end: {%rettime}){}"},
    {"funcgraph_exit", "<-- {func} ({#depth}){}"},
};

std::optional<uint64_t> parse_field_number(std::string_view text) {
  if (text.starts_with("0x")) return parse_integer<uint64_t>(text, 16);
  if (!text.starts_with('-')) return parse_integer<uint64_t>(text);
  const auto negative = parse_integer<int64_t>(text);
  return negative ? std::optional<uint64_t>(*negative) : std::nullopt;
}

std::optional<uint64_t> parse_device(std::string_view text) {
  constexpr unsigned kMinorBits = 20;
  const auto major = parse_integer<uint32_t>(take_until(text, ','));
  const auto minor = parse_integer<uint32_t>(text);
  return major && minor ? std::optional(uint64_t{*major} << kMinorBits | *minor) : std::nullopt;
}

struct SpelledNumber {
  size_t length;
  std::optional<uint64_t> value;
};

// The number that starts `text`, where `mark` is a pattern's '#', '%' or '@'.
SpelledNumber leading_number(char mark, std::string_view text) {
  const auto run_of = [text](std::string_view characters) {
    return text.substr(0, text.find_first_not_of(characters));
  };
  if (mark == '#') {
    const std::string_view word = run_of("0123456789-");
    return {word.size(), parse_field_number(word)};
  }
  if (mark == '@') {
    const std::string_view word = run_of("0123456789,");
    return {word.size(), parse_device(word)};
  }
  const std::string_view word = run_of("0123456789abcdefABCDEFx");
  return {word.size(), parse_integer<uint64_t>(word, 16)};
}

// "runtime=12 [ns]" has a unit, and irq_handler_exit spells its 1 and 0.
std::optional<uint64_t> number_in_pair(std::string_view text) {
  if (text == "handled") return 1;
  if (text == "unhandled") return 0;
  return parse_field_number(text.substr(0, text.find(" [")));
}

// Matches the pattern's first placeholder, and the rest by recursion, trying each place where a text could end.
// `budget` bounds the backtracking.
bool match_spelling(std::string_view pattern, std::string_view text, std::vector<TextField>& fields, int& budget) {
  const std::string_view literal = take_until(pattern, '{');
  --budget;
  if (budget < 0 || !text.starts_with(literal)) return false;
  text.remove_prefix(literal.size());
  if (pattern.empty()) return text.empty();
  std::string_view name = take_until(pattern, '}');
  const char kind = name.empty() ? '\0' : name[0];
  const size_t kept = fields.size();
  const auto attempt = [&](size_t length, std::optional<uint64_t> number) {
    fields.resize(kept);
    if (!name.empty()) fields.push_back({name, text.substr(0, length), number});
    return match_spelling(pattern, text.substr(length), fields, budget);
  };
  if (kind == '#' || kind == '%' || kind == '@') {
    name.remove_prefix(1);
    const SpelledNumber number = leading_number(kind, text);
    return number.value && attempt(number.length, number.value);
  }
  const std::string_view next = pattern.substr(0, pattern.find('{'));
  if (next.empty()) return attempt(text.size(), std::nullopt);
  for (size_t end = text.find(next); end != std::string_view::npos && budget > 0; end = text.find(next, end + 1))
    if (attempt(end, std::nullopt)) return true;
  return false;
}

// A value runs up to the next word that starts with "name=".
void parse_pairs(std::string_view text, std::vector<TextField>& fields) {
  const auto in_name = [](unsigned char c) { return std::isalnum(c) || c == '_'; };
  for (const std::string_view word : split(text, ' ')) {
    const size_t equals = std::find_if_not(word.begin(), word.end(), in_name) - word.begin();
    if (equals != 0 && equals < word.size() && word[equals] == '=')
      fields.push_back({word.substr(0, equals), word.substr(equals + 1)});
    else if (!fields.empty())
      fields.back().text = {fields.back().text.begin(), word.end()};
  }
  for (TextField& field : fields) field.number = number_in_pair(field.text);
}

}  // namespace

Fields::Fields(const Event& event) : event_(event) {
  if (event.type->format) return;
  constexpr size_t kUsualFieldCount = 8;
  constexpr int kMostAttempts = 200;
  parsed_.reserve(kUsualFieldCount);
  for (const Spelling& spelling : kSpellings) {
    if (!event.type->name.starts_with(spelling.event)) continue;
    if (int budget = kMostAttempts; match_spelling(spelling.pattern, event.payload, parsed_, budget)) return;
    parsed_.clear();
  }
  parse_pairs(event.payload, parsed_);
}

const TextField* Fields::find(std::string_view name) const {
  const auto found = std::find_if(parsed_.begin(), parsed_.end(), [&](const TextField& f) { return f.name == name; });
  return found == parsed_.end() ? nullptr : &*found;
}

bool Fields::has(std::string_view name) const {
  return event_.type->format ? event_.type->format->field(name) != nullptr : find(name) != nullptr;
}

std::optional<uint64_t> Fields::number(std::string_view name) const {
  if (const TextField* field = find(name)) return field->number;
  const tracefs::Field* field = event_.type->format ? event_.type->format->field(name) : nullptr;
  return field ? std::optional(field->number(event_.payload)) : std::nullopt;
}

std::string_view Fields::text(std::string_view name) const {
  if (const TextField* field = find(name)) return field->text;
  const tracefs::Field* field = event_.type->format ? event_.type->format->field(name) : nullptr;
  if (!field) return {};
  if (!field->is_number()) return field->text(event_.payload);
  const auto constant = event_.type->context->strings->find(field->number(event_.payload));
  return constant == event_.type->context->strings->end() ? std::string_view() : constant->second;
}

std::string Fields::function(std::string_view name) const {
  if (!event_.type->format) return std::string(text(name));
  const uint64_t address = number(name).value_or(0);
  const auto symbol = event_.type->context->symbols(address);
  return symbol ? std::string(symbol->name) : fmt::format("{:#x}", address);
}

std::string_view marker_text(const Event& event) {
  std::string_view text = event.type->format ? event.type->format->field("buf")->text(event.payload) : event.payload;
  if (text.ends_with('\n')) text.remove_suffix(1);
  return text;
}

void append_event_text(const Event& event, std::string& out) {
  if (event.type->kind == EventType::Kind::kMarker)
    out += marker_text(event);
  else if (event.type->format)
    event.type->format->print(event.payload, *event.type->context, out);
  else
    out += event.payload;
}

uint8_t context_flags(const Event& event) {
  constexpr size_t kContextColumn = 2;
  if (event.type->format) return tracefs::RawEvent{.payload = event.payload}.flags();
  const char letter = event.flags.size() > kContextColumn ? event.flags[kContextColumn] : '.';
  if (letter == 'z' || letter == 'Z') return kInNmi | kInHardirq;
  return (letter == 'h' || letter == 'H' ? kInHardirq : 0) | (letter == 's' || letter == 'H' ? kInSoftirq : 0);
}

Context context_of(const Event& event) {
  const uint8_t flags = context_flags(event);
  if (flags & (kInHardirq | kInNmi)) return Context::kInterrupt;
  return flags & kInSoftirq ? Context::kSoftInterrupt : Context::kTask;
}

TaskState TaskState::from_text(std::string_view text) {
  constexpr uint32_t kIdle = bit('D') | bit('N');
  // `trace-cmd report -r` prints the number. The low bits have always meant the same, and the highest is preemption.
  if (const auto number = parse_integer<uint32_t>(text)) {
    constexpr uint32_t kReportedIdle = 0x80;
    constexpr uint32_t kStableBits = 0x7f;
    if (*number == kReportedIdle) return {kIdle};
    const bool only_preempted = *number != 0 && (*number & kStableBits) == 0;
    return {only_preempted ? bit('+') : *number & kStableBits};
  }
  TaskState state;
  for (const char letter : text) {
    if (letter == 'I')
      state.bits |= kIdle;
    else if (kLetters.find(letter) != std::string_view::npos)
      state.bits |= bit(letter);
  }
  return state;
}

std::string_view TaskState::describe() const {
  if (runnable()) return bits != 0 ? "Runnable (preempted)" : "Runnable";
  if (dead()) return "Exited";
  if (bits & (bit('T') | bit('t'))) return "Stopped";
  return (bits & (bit('D') | bit('N'))) == bit('D') ? "Uninterruptible sleep" : "Sleeping";
}

std::optional<Switch> read_switch(const Event& event) {
  if (event.type->kind != EventType::Kind::kSwitch) return std::nullopt;
  if (event.type->format) {
    const SwitchFields& field = event.type->switch_fields;
    const auto integer = [&](const tracefs::Field* of) { return static_cast<int32_t>(of->number(event.payload)); };
    return Switch{.prev_name = field.prev_name->text(event.payload),
                  .next_name = field.next_name->text(event.payload),
                  .prev_tid = integer(field.prev_tid),
                  .next_tid = integer(field.next_tid),
                  .prev_priority = integer(field.prev_priority),
                  .next_priority = integer(field.next_priority),
                  .raw_state = field.prev_state->number(event.payload)};
  }
  const Fields fields(event);
  if (!fields.number("prev_pid") || !fields.number("next_pid")) return std::nullopt;
  const auto integer = [&](std::string_view name) { return static_cast<int32_t>(fields.number(name).value_or(0)); };
  return Switch{fields.text("prev_comm"),
                fields.text("next_comm"),
                integer("prev_pid"),
                integer("next_pid"),
                integer("prev_prio"),
                integer("next_prio"),
                TaskState::from_text(fields.text("prev_state")).bits};
}

TaskState state_of(const Event& event, const Switch& change) {
  if (!event.type->format) return {static_cast<uint32_t>(change.raw_state)};
  const auto tables = event.type->format->value_names();
  if (tables.empty() || tables[0].names.empty()) return TaskState::from_text(std::to_string(change.raw_state));
  TaskState state;
  uint64_t unnamed = change.raw_state;
  for (const auto& [mask, letter] : tables[0].names) {
    if ((unnamed & mask) == 0) continue;
    state.bits |= TaskState::from_text(letter).bits;
    unnamed &= ~mask;
  }
  return {state.bits == 0 && unnamed != 0 ? TaskState::bit('+') : state.bits};
}

}  // namespace sonde::timeline

#include "sonde/trace/call.h"

#include <fcntl.h>

#include "sockets.h"
#include "sonde/base/append.h"
#include "sonde/base/bytes.h"
#include "sonde/base/text.h"
#include "value_names.h"

namespace sonde::trace {
namespace {

// An argument or the result.
class CallValue {
 public:
  CallValue(const Call& call, const Parameter& parameter, size_t index)
      : parameter_(parameter), detail_(call.details[index]), bits_(call.record.values[index]) {
    const bool is_result = index == kCallResult;
    is_known_ = is_result || detail_.kind != kNoDetail || !call.has(kCallLostArguments);
    // The upper half of a register that holds an int may hold anything.
    const bool is_long = style() == Style::kLong && (is_result || !is_32_bit(call.record.id));
    if (is_signed() && !is_long) bits_ = static_cast<int32_t>(bits_);
    if (style() == Style::kNamed || style() == Style::kOctal) bits_ = static_cast<uint32_t>(bits_);
  }

  bool is_worth_showing() const {
    if (bits_ != 0 || detail_.kind != kNoDetail) return is_known_;
    return is_known_ && (is_descriptor() || (style() == Style::kNamed && parameter_.names->names_zero()));
  }

  void append(std::string& out) const {
    if (detail_.kind == kNoDetail) return append_plain(out);
    if (detail_.kind == kDetailString || detail_.kind == kDetailProgram) return append_string(out);
    if (detail_.kind == kDetailCommandLine) return append_words(out);
    if (!is_descriptor()) return append_printable(out, detail_text());
    append_plain(out);
    out += '<';
    if (detail_.kind == kDetailFile)
      append_printable(out, detail_.bytes);
    else
      append_printable(out, detail_text());
    out += '>';
  }

  void write_number(JsonWriter& json) const {
    if (is_signed())
      json.value(static_cast<int64_t>(bits_));
    else
      json.value(bits_);
  }

  // Nothing for a number that stands for itself.
  void write_meaning(std::string_view key, JsonWriter& json) const {
    if (detail_.kind == kDetailCommandLine) {
      json.key(key).begin_array();
      for (std::string_view rest = detail_.bytes; !rest.empty();) json.value(take_until(rest, '\0'));
      json.end_array();
    } else if (detail_.kind != kNoDetail) {
      json.field(key, detail_text());
    } else if (is_worth_showing() && (style() == Style::kNamed || is_working_folder())) {
      std::string text;
      append_plain(text);
      json.field(key, text);
    }
  }

 private:
  using Style = Parameter::Style;

  Style style() const { return parameter_.style; }
  bool is_descriptor() const { return style() == Style::kDescriptor || style() == Style::kFolder; }
  bool is_signed() const { return is_descriptor() || style() == Style::kInt || style() == Style::kLong; }
  bool is_working_folder() const { return style() == Style::kFolder && static_cast<int64_t>(bits_) == AT_FDCWD; }
  bool is_cut() const { return detail_.bytes.size() >= kLongestDetail; }

  void append_plain(std::string& out) const {
    constexpr int kHexadecimal = 16;
    if (is_working_folder()) {
      out += "CWD";
    } else if (style() == Style::kNamed) {
      parameter_.names->append(bits_, out);
    } else if (style() == Style::kOctal) {
      out += fmt::format("{:#o}", bits_);
    } else if (style() == Style::kHex) {
      out += "0x";
      append_number(out, bits_, {.base = kHexadecimal});
    } else if (is_signed() && static_cast<int64_t>(bits_) < 0) {
      out += '-';
      append_number(out, -bits_);
    } else {
      append_number(out, bits_);
    }
  }

  static void append_quoted(std::string_view text, std::string& out) {
    out += '"';
    for (size_t special; (special = text.find_first_of("\"\\")) != text.npos; text.remove_prefix(special + 1)) {
      append_printable(out, text.substr(0, special));
      out += '\\';
      out += text[special];
    }
    append_printable(out, text);
    out += '"';
  }

  void append_string(std::string& out) const {
    append_quoted(until_nul(detail_.bytes), out);
    if (is_cut()) out += "...";
  }

  void append_words(std::string& out) const {
    out += '[';
    for (std::string_view rest = detail_.bytes; !rest.empty();) {
      append_quoted(take_until(rest, '\0'), out);
      if (!rest.empty()) out += ", ";
    }
    out += is_cut() ? "...]" : "]";
  }

  std::string detail_text() const {
    ByteReader numbers(detail_.bytes);
    switch (detail_.kind) {
      case kDetailSocket:
        return socket_text(detail_.bytes);
      case kDetailAddress:
      case kDetailPeer:
        return socket_address_text(detail_.bytes);
      case kDetailMessage:
        return fmt::format("{{ .msg_name: {} }}", socket_address_text(detail_.bytes));
      case kDetailTime: {
        const auto seconds = numbers.read<int64_t>();
        return fmt::format("{{ .tv_sec: {}, .tv_nsec: {} }}", seconds, numbers.read<int64_t>());
      }
      case kDetailPair: {
        const auto first = numbers.read<int32_t>();
        return fmt::format("[{}, {}]", first, numbers.read<int32_t>());
      }
      default:
        return std::string(until_nul(detail_.bytes));
    }
  }

  const Parameter& parameter_;
  const Call::Detail& detail_;
  uint64_t bits_;
  bool is_known_;
};

void append_call_name(const Call& call, const Signature& signature, std::string& out) {
  if (signature.name.empty())
    out += fmt::format("syscall_{}", call.record.number);
  else
    out += signature.name;
}

void append_result(const Call& call, const Signature& signature, std::string& out) {
  if (call.has(kCallNeverReturns))
    out += '?';
  else if (const uint32_t error = call.error())
    out += fmt::format("-1 {} ({})", errno_name(error), errno_meaning(error));
  else
    CallValue(call, signature.result, kCallResult).append(out);
}

}  // namespace

std::optional<Call> Call::decode(std::string_view raw) {
  ByteReader reader(raw);
  const std::string_view fixed = reader.bytes(sizeof(CallRecord));
  if (!reader.ok()) return std::nullopt;
  Call call{load<CallRecord>(fixed.data())};
  for (ByteReader details(reader.bytes(call.record.detail_bytes)); !details.at_end();) {
    const uint16_t size = details.u16();
    const uint8_t value = details.u8();
    const uint8_t kind = details.u8();
    const std::string_view bytes = details.bytes(size);
    if (!details.ok() || value >= kCallValues) return std::nullopt;
    call.details[value] = {kind, bytes};
  }
  return reader.ok() ? std::optional(call) : std::nullopt;
}

void append_call(const Call& call, const CallTable& table, std::string& out) {
  constexpr size_t kCallWidth = 69;  // as in perf
  const Signature& signature = table[call.record.id];
  const size_t start = out.size();
  append_call_name(call, signature, out);
  out += '(';
  const size_t first = out.size();
  const ArgumentSet unused = signature.unused ? signature.unused(call.record) : ArgumentSet();
  for (size_t index = 0; index < signature.parameters.size(); ++index) {
    const CallValue argument(call, signature.parameters[index], index);
    if (unused[index] || !argument.is_worth_showing()) continue;
    if (out.size() > first) out += ", ";
    out += signature.parameters[index].name;
    out += ": ";
    argument.append(out);
  }
  out += ')';
  if (out.size() < start + kCallWidth) out.resize(start + kCallWidth, ' ');
  out += " = ";
  append_result(call, signature, out);
}

void write_call(const Call& call, const CallTable& table, JsonWriter& json) {
  const Signature& signature = table[call.record.id];
  const auto for_each_argument = [&](const auto& visit) {
    for (size_t index = 0; index < signature.parameters.size(); ++index)
      visit(signature.parameters[index].name, CallValue(call, signature.parameters[index], index));
  };
  std::string name;
  append_call_name(call, signature, name);
  json.field("name", name).key("arguments").begin_object();
  if (!call.has(kCallLostArguments))
    for_each_argument([&](std::string_view key, const CallValue& value) { value.write_number(json.key(key)); });
  json.end_object().key("decoded").begin_object();
  for_each_argument([&](std::string_view key, const CallValue& value) { value.write_meaning(key, json); });
  CallValue(call, signature.result, kCallResult).write_meaning("result", json);
  json.end_object().key("result");
  if (call.has(kCallNeverReturns))
    json.null();
  else
    json.value(call.error() ? -1 : call.result());
  if (call.error()) json.field("errno", errno_name(call.error()));
}

}  // namespace sonde::trace

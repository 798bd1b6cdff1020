#include "codes.h"

#include <filesystem>

#include "lines.h"
#include "sonde/base/progress.h"
#include "sonde/base/text.h"
#include "sonde/bpf/python_table.h"

namespace sonde::runtimes::python {
namespace {

// Python's strings have one, two or four bytes for every character.
std::string text_of(std::string_view room, PythonText text) {
  constexpr char32_t kFirstSurrogate = 0xd800, kSurrogates = 0x800, kLastCharacter = 0x10ffff, kReplacement = 0xfffd;
  if (text.width == 0 || text.width > sizeof(char32_t)) return "";
  std::u32string characters;
  for (ByteReader reader(room.substr(0, text.size)); reader.remaining() >= text.width;) {
    char32_t character = 0;
    reader.bytes(text.width).copy(reinterpret_cast<char*>(&character), text.width);
    characters += character - kFirstSurrogate < kSurrogates || character > kLastCharacter ? kReplacement : character;
  }
  return std::filesystem::path(characters).string();
}

}  // namespace

FunctionId unread_frames(FunctionTable& functions) {
  return functions.interpreted("[unread Python frames]", "[python]");
}

FunctionId function_named(std::string_view name, std::string_view file, FunctionTable& functions) {
  if (!name.starts_with('<')) return functions.interpreted(name, file);
  std::string_view place = base_name(file);
  if (place == "__init__.py" && place != file) place = base_name(directory_name(file));
  return functions.interpreted(fmt::format("{} ({})", name, place), file);
}

void Codes::add(std::string_view description) {
  if (description.size() < offsetof(PythonCode, lines)) return;
  const std::string name = text_of(description.substr(offsetof(PythonCode, name), kLongestPythonName),
                                   value_in<PythonText>(description, offsetof(PythonCode, name_text)));
  const std::string file = text_of(description.substr(offsetof(PythonCode, file), kLongestPythonPath),
                                   value_in<PythonText>(description, offsetof(PythonCode, file_text)));
  const auto lines_size = value_in<uint32_t>(description, offsetof(PythonCode, lines_size));
  Code code{.minor_version = value_in<uint16_t>(description, offsetof(PythonCode, minor_version)),
            .first_line = value_in<uint32_t>(description, offsetof(PythonCode, first_line)),
            .lines = std::string(description.substr(offsetof(PythonCode, lines), lines_size))};
  // 3.13 calls __init__ through a frame that has that name for its file too.
  if (name != "__init__" || file != name) code.function = function_named(name, file, host_.functions);

  const std::lock_guard lock(mutex_);
  if (codes_.size() >= kMostCodes) {
    older_ = std::exchange(codes_, {});
    if (host_.kernel) host_.kernel->forget_codes();
  }
  codes_[value_in<uint64_t>(description, offsetof(PythonCode, key))] = std::move(code);
}

Codes::Code* Codes::find(uint64_t key) {
  constexpr uint64_t kTimeBetweenRequests = kNanosPerSecond;
  for (auto* codes : {&codes_, &older_})
    if (const auto found = codes->find(key); found != codes->end()) return &found->second;
  // Its description was dropped on the way, or could not be read.
  if (host_.kernel && monotonic_nanos() - asked_again_at_ > kTimeBetweenRequests) {
    host_.kernel->forget_codes();
    asked_again_at_ = monotonic_nanos();
  }
  return nullptr;
}

std::optional<Codes::Named> Codes::name(const PythonFrame& frame) {
  if (frame.code == 0) return std::nullopt;
  const std::lock_guard lock(mutex_);
  Code* code = find(frame.code);
  if (!code) return Named{unread_frames(host_.functions), 0};
  if (!code->function) return std::nullopt;
  if (code->last_position != frame.position && !code->lines.empty()) {
    code->last_position = frame.position;
    code->last_line = line_at(code->minor_version, code->lines, code->first_line, frame.position);
  }
  return Named{*code->function, code->last_line};
}

}  // namespace sonde::runtimes::python

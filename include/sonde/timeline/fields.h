// An event's fields by their kernel names, the same for a binary payload and for any of its spellings as text.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sonde/timeline/trace.h"

namespace sonde::timeline {

struct TextField {
  std::string_view name, text;
  std::optional<uint64_t> number;  // two's complement
};

class Fields {
 public:
  explicit Fields(const Event& event);

  bool has(std::string_view name) const;
  std::optional<uint64_t> number(std::string_view name) const;
  std::string_view text(std::string_view name) const;
  // The name of the kernel function that the field points to.
  std::string function(std::string_view name) const;
  // Empty for a binary payload.
  const std::vector<TextField>& of_text() const { return parsed_; }

 private:
  const TextField* find(std::string_view name) const;

  const Event& event_;
  std::vector<TextField> parsed_;
};

// Appends what follows "name: " in ftrace's text. It is not escaped.
void append_event_text(const Event& event, std::string& out);
// Without its newline.
std::string_view marker_text(const Event& event);

// What the CPU was doing. In an interrupt, the event's task is only the one that was interrupted.
enum class Context : uint8_t { kTask, kInterrupt, kSoftInterrupt };
// Text without the column of flags gives kTask.
Context context_of(const Event& event);
// As in the kernel's common_flags.
uint8_t context_flags(const Event& event);

// Why a task left the CPU. Kernels number these differently, so they go by the letters that all of them print.
struct TaskState {
  static constexpr std::string_view kLetters = "SDTtXZxKWPN+";  // from bit 0 up, as Linux 4.4 had them
  static constexpr uint32_t bit(char letter) { return 1U << kLetters.find(letter); }

  uint32_t bits = 0;

  static TaskState from_text(std::string_view text);
  bool runnable() const { return (bits & ~bit('+')) == 0; }
  bool dead() const { return (bits & (bit('X') | bit('Z') | bit('x'))) != 0; }
  std::string_view describe() const;
};

struct Switch {
  std::string_view prev_name, next_name;
  int32_t prev_tid, next_tid, prev_priority, next_priority;
  uint64_t raw_state;  // as the kernel stored it; for text, the TaskState's bits
};
// Nothing for any other event, and where the text is cut short or in a spelling that we do not know.
std::optional<Switch> read_switch(const Event& event);
TaskState state_of(const Event& event, const Switch& change);

}  // namespace sonde::timeline

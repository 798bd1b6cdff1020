// What a language runtime gives the recorder. A Runtime spots its files among those that are mapped, and makes a
// Process for each process that has one. That names the frames of its samples.
//
// To add one, write a folder with its Runtime, and list it in lib/runtimes/all.cpp.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sonde/base/run_loop.h"
#include "sonde/runtimes/advice.h"
#include "sonde/runtimes/edits.h"
#include "sonde/runtimes/function_table.h"
#include "sonde/symbols/object.h"
#include "sonde/unwind/runtime_stepper.h"

namespace sonde::bpf {
class PythonTable;
}

namespace sonde::runtimes {

// What is known of a command before it is forked.
struct Launch {
  std::string command_line;  // with spaces between its words
  bool has_stacks = false;   // that are unwound while recording
  bool may_unwind_in_kernel = false;
};

// What the runtimes share. It outlives them.
struct Host {
  bool has_set(std::string_view variable) const;

  bool has_stacks = false;
  bpf::PythonTable* kernel = nullptr;  // null without the kernel unwinder
  Environment environment;             // what was set for the command
  int64_t started_at = 0;              // nanoseconds since 1970
  FunctionTable functions;
  Advice advice;
};

// The user frames of one sample, leaf first.
struct Stack {
  std::span<const uint64_t> addresses;
  bool is_whole = false;
  std::string_view seen;  // what was read at the moment of the sample, in the runtime's own form
};

// One runtime in one process. Its methods are called by one thread at a time.
class Process {
 public:
  virtual ~Process() = default;

  virtual void name(const Stack& stack, Edits& edits) = 0;
  // For one that unwinds its own frames. Each sample then goes through begin_stack(), the stepper, and name().
  virtual bool steps() const { return false; }
  virtual unwind::RuntimeStepper* begin_stack() { return nullptr; }
  // Whether it reads the process some time after each sample, so that samples should not be kept waiting.
  virtual bool reads_late() const { return false; }
  // Stack::seen for a thread that is asleep now.
  virtual std::string read_sleeper(uint64_t /*stack_pointer*/) { return ""; }

  // Null where a forked child does not go on running it.
  virtual std::unique_ptr<Process> fork(int32_t /*child*/) const { return nullptr; }
  // Any other file that the process maps later.
  virtual void note_file(std::string_view /*path*/) {}
  // The samples that have come so far are named after this.
  virtual void end_round() {}

  // The mappings of the runtime's own file.
  void add_own_code(uint64_t start, uint64_t end) { own_code_.emplace_back(start, end); }
  void inherit_own_code(const Process& parent) { own_code_ = parent.own_code_; }

 protected:
  bool is_own(uint64_t address) const;
  bool has_own_frame(const Stack& stack) const;
  void mark_own_frames(const Stack& stack, size_t first, Edits& edits) const;

 private:
  std::vector<std::pair<uint64_t, uint64_t>> own_code_;
};

struct MappedFile {
  const perfdata::MapRecord& map;
  bool is_of_command;  // the process is the command that sonde started, or descends from it
};

class Runtime {
 public:
  // May give null, as for a mapping of another part of the file.
  using Attach = std::function<std::unique_ptr<Process>(const MappedFile& file)>;

  virtual ~Runtime() = default;

  // Is asked once for each file, and gives an empty function for one that is not this runtime's.
  virtual Attach recognise(const symbols::Object& file) = 0;
  // Adds the variables with which the runtime lists its code.
  virtual void prepare(const Launch& /*launch*/, Environment& /*environment*/) const {}
  // The body of a bpf::kRecordRuntimeCode.
  virtual void take_code(std::string_view /*description*/) {}
};

std::vector<std::unique_ptr<Runtime>> all_runtimes(Host& host);
Environment environment_for(const Launch& launch);

}  // namespace sonde::runtimes

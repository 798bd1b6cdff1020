#include "node.h"

#include <fcntl.h>
#include <unistd.h>

#include "../files.h"
#include "../perf_map.h"
#include "entries.h"
#include "sonde/base/text.h"
#include "sonde/symbols/object_store.h"

namespace sonde::runtimes::node {
namespace {

constexpr const char* kNodeVariable = "NODE_OPTIONS";
// The second gives each function that is interpreted an address of its own. Plain --perf-basic-prof would list regular
// expressions too, but then every version writes a log, which goes to standard output where it cannot make a file.
constexpr std::string_view kNodeFlags = "--perf-basic-prof-only-functions --interpreted-frames-native-stack";
constexpr std::string_view kUsersOwnFlags = "--perf-", kUsersMapFlag = "--perf-basic-prof";

bool has_flag(std::string_view text, std::string_view flag) { return text.find(flag) != std::string_view::npos; }

// A script between us and it may have asked for a map too, which is then not ours to remove.
bool has_only_our_flags(int32_t pid) {
  std::string options = variable_of(pid, kNodeVariable).value_or(std::string(kNodeFlags));
  const size_t ours = options.find(kNodeFlags);
  return ours != std::string::npos &&
         !has_flag(options.erase(ours, kNodeFlags.size()) + command_line_of(pid), kUsersMapFlag);
}

// Node.js 24 writes a log too, for each of its threads, in the folder in which it starts.
class Logs {
 public:
  Logs(int32_t pid, std::string_view inner_pid) : pattern_(fmt::format("isolate-0x*-{}-v8.log", inner_pid)) {
    auto folder = open_file(fmt::format("/proc/{}/cwd", pid), O_PATH | O_DIRECTORY);
    if (!folder) folder = open_file(".", O_PATH | O_DIRECTORY);  // it has exited
    if (folder) folder_ = folder.take();
  }
  Logs(const Logs&) = delete;
  ~Logs() { remove(); }

  // What may not be listed or removed has to stay.
  void remove() const {
    if (!folder_) return;
    for (const std::string& name : list_directory(path_of_descriptor(folder_.get())).value_or({}))
      if (glob_match(pattern_, name)) ::unlinkat(folder_.get(), name.c_str(), 0);
  }

 private:
  std::string pattern_;
  UniqueFd folder_;
};

class NodeProcess final : public Process {
 public:
  NodeProcess(Host& host, int32_t pid, bool map_is_ours)
      : host_(host),
        map_(pid, map_is_ours, host.started_at,
             host.advice.if_sampled(
                 {"a Node.js process was not started with the flags that list its functions, so they have no names",
                  fmt::format("restart it with NODE_OPTIONS='{}'", kNodeFlags)})) {
    // The log of a process that was asked for one is not ours.
    const std::string command_line = command_line_of(pid);
    if (map_is_ours && !has_flag(command_line, " --prof ") && !has_flag(command_line, " --log-all "))
      logs_.emplace(pid, map_.inner_pid());
  }

  void note_file(std::string_view path) override { has_jitdump_ |= symbols::is_jitdump_path(path); }
  // Where one has just started, another may soon, and be gone with its folder within a long round.
  bool reads_late() const override { return logs_ && map_.is_new(); }

  void end_round() override {
    if (!map_.refresh()) return;
    if (logs_) logs_->remove();
    host_.advice.always({fmt::format("Node.js was given {}='{}' to name its functions; --no-runtime-env turns that off",
                                     kNodeVariable, kNodeFlags),
                         "", false});
  }

  void name(const Stack& stack, Edits& edits) override {
    if (has_jitdump_) return;  // it has lines and code too, and is read with the recording
    if (!map_.is_open()) return map_.count_unlisted();
    const auto tidy = [this](std::string_view text) {
      const Function function = parse_entry(text);
      return CodeList::Named{host_.functions.compiled(function.name, function.file), function.line};
    };
    std::optional<size_t> innermost;
    for (size_t position = 0; position < stack.addresses.size(); ++position) {
      CodeList::Entry* entry = map_.code().find(stack.addresses[position]);
      if (!entry || is_own(stack.addresses[position])) continue;
      map_.name(position, *entry, tidy, host_.functions, edits);
      if (!innermost) innermost = position;
    }
    if (innermost) mark_own_frames(stack, *innermost, edits);
  }

 private:
  Host& host_;
  PerfMap map_;
  std::optional<Logs> logs_;
  bool has_jitdump_ = false;
};

class NodeRuntime final : public Runtime {
 public:
  explicit NodeRuntime(Host& host) : host_(host) {}

  void prepare(const Launch& launch, Environment& variables) const override {
    const std::string given = environment(kNodeVariable);
    if (has_flag(given + launch.command_line, kUsersOwnFlags)) return;
    if (::access(".", W_OK) != 0) return;  // a log would go to standard output
    variables.emplace_back(kNodeVariable,
                           given.empty() ? std::string(kNodeFlags) : fmt::format("{} {}", given, kNodeFlags));
  }

  Attach recognise(const symbols::Object& file) override {
    const symbols::ElfFile* elf = program_or_library(file, "libnode.");
    if (!elf || !symbols::find_export(*elf, "node_module_register")) return {};
    return [this](const MappedFile& mapped) {
      const int32_t pid = mapped.map.pid;
      const bool is_ours = mapped.is_of_command && host_.has_set(kNodeVariable) && has_only_our_flags(pid);
      return std::make_unique<NodeProcess>(host_, pid, is_ours);
    };
  }

 private:
  Host& host_;
};

}  // namespace

std::unique_ptr<Runtime> make_runtime(Host& host) { return std::make_unique<NodeRuntime>(host); }

}  // namespace sonde::runtimes::node

#include "python.h"

#include "builds.h"
#include "interleave.h"
#include "perf_mode.h"
#include "sleeper.h"
#include "sonde/base/process.h"
#include "sonde/base/text.h"
#include "sonde/bpf/python_table.h"
#include "sonde/symbols/object_store.h"

namespace sonde::runtimes::python {
namespace {

constexpr unsigned kFirstWithPerfMode = 12;

// A process whose frames the kernel unwinder reads.
class ReadProcess final : public Process {
 public:
  ReadProcess(Host& host, Codes& codes, std::shared_ptr<const Build> build, int32_t pid, uint64_t bias)
      : host_(host), codes_(codes), build_(std::move(build)), pid_(pid), bias_(bias) {}

  void name(const Stack& stack, Edits& edits) override {
    loops_.clear();
    for (size_t position = 0; position < stack.addresses.size(); ++position)
      if (build_->is_in_loop(stack.addresses[position] - bias_)) loops_.push_back(position);
    if (loops_.empty() && (stack.seen.empty() || stack.is_whole)) return;
    if (stack.seen.empty())
      edits.insert(loops_.front(), unread_frames(host_.functions), 0);
    else
      interleave(stack.seen, {loops_, stack.addresses.size(), stack.is_whole, has_greenlets_}, codes_, edits);
    mark_own_frames(stack, 0, edits);
  }

  std::string read_sleeper(uint64_t stack_pointer) override {
    const auto is_in_loop = [this](uint64_t address) { return build_->is_in_loop(address - bias_); };
    if (!has_on_stack(LiveMemory(pid_), stack_pointer, is_in_loop)) return "";
    return read_sleeping_thread(LiveMemory(pid_), *build_->layout, {pid_, stack_pointer, bias_ + build_->runtime},
                                codes_);
  }

  std::unique_ptr<Process> fork(int32_t child) const override {
    auto forked = std::make_unique<ReadProcess>(*this);
    forked->pid_ = child;
    return forked;
  }

  void note_file(std::string_view path) override { has_greenlets_ |= base_name(path).starts_with("_greenlet"); }

 private:
  Host& host_;
  Codes& codes_;
  std::shared_ptr<const Build> build_;
  int32_t pid_;
  uint64_t bias_;
  bool has_greenlets_ = false;
  std::vector<size_t> loops_;
};

bool asks_for_perf_mode(std::string_view command_line) {
  return glob_match("* -X perf*", command_line) || glob_match("* -Xperf*", command_line);
}

Notice why_unnamed(const Build& build, const Host& host) {
  const std::string perf_mode = fmt::format("start it with {}=1", kPerfModeVariable);
  const bool has_perf_mode = build.minor_version >= kFirstWithPerfMode;
  if (!host.has_stacks)
    return {fmt::format("the functions of {} are named only in stacks, so record with -g to see them", build.name), "",
            false};
  if (!build.layout)
    return {fmt::format("sonde cannot read the frames of {}, so only its C functions are shown", build.name),
            has_perf_mode ? perf_mode : "run the program on a 64-bit Python from 3.9 to 3.13"};
  return {
      fmt::format("the frames of {} are read by the kernel unwinder, so only its C functions are shown", build.name),
      "record as root with --unwinder kernel" + (has_perf_mode ? ", or " + perf_mode : "")};
}

class PythonRuntime final : public Runtime {
 public:
  explicit PythonRuntime(Host& host) : host_(host), codes_(host) {}

  void prepare(const Launch& launch, Environment& variables) const override {
    if (!launch.has_stacks || launch.may_unwind_in_kernel || asks_for_perf_mode(launch.command_line)) return;
    if (environment(kPerfModeVariable).empty() && environment("PYTHON_PERF_JIT_SUPPORT").empty())
      variables.emplace_back(kPerfModeVariable, "1");
  }

  Attach recognise(const symbols::Object& file) override {
    std::optional<Build> found = Build::of(file);
    if (!found) return {};
    const auto build = std::make_shared<const Build>(std::move(*found));
    if (!host_.kernel || !build->layout)
      return [this, build](const MappedFile& mapped) { return attach_to_list(*build, mapped); };
    return [this, build, status = file.elf()->status()](const MappedFile& mapped) {
      return attach_in_kernel(build, status, mapped.map);
    };
  }

  void take_code(std::string_view description) override { codes_.add(description); }

 private:
  std::unique_ptr<Process> attach_to_list(const Build& build, const MappedFile& mapped) {
    const int32_t pid = mapped.map.pid;
    Advice::Samples& unnamed = host_.advice.if_sampled(why_unnamed(build, host_));
    std::unique_ptr<PerfMap> map;
    if (host_.has_stacks && build.minor_version >= kFirstWithPerfMode) {
      const bool is_ours =
          mapped.is_of_command && host_.has_set(kPerfModeVariable) && !asks_for_perf_mode(command_line_of(pid));
      map = std::make_unique<PerfMap>(pid, is_ours, host_.started_at, unnamed);
    }
    return std::make_unique<ListedProcess>(host_, unnamed, std::move(map));
  }

  std::unique_ptr<Process> attach_in_kernel(const std::shared_ptr<const Build>& build, symbols::FileStatus status,
                                            const perfdata::MapRecord& map) {
    const std::optional<uint64_t> bias = build->loop.bias_in(map);
    if (!bias) return nullptr;
    // The kernel knows the very file that is mapped, and we may have read another copy of the build.
    const uint64_t end = map.start + map.length;
    for (const std::string& path : symbols::paths_through_process(map.pid, map.path, map.start, end)) {
      const Result<symbols::FileStatus> own = symbols::regular_file_status(path);
      if (!own || own->size != status.size) continue;
      status = *own;
      break;
    }
    host_.kernel->add_build({.size = status.size,
                             .modified_at = status.modified_at,
                             .loop_offset = build->loop.offset,
                             .loop_to_runtime = build->runtime - build->loop.address,
                             .layout = *build->layout});
    if (const std::optional<uint64_t> stack = stat_number(map.pid, StatField::kStackStart))
      host_.kernel->add_hint(*stack, *bias + build->loop.address);
    return std::make_unique<ReadProcess>(host_, codes_, build, map.pid, *bias);
  }

  Host& host_;
  Codes codes_;
};

}  // namespace

std::unique_ptr<Runtime> make_runtime(Host& host) { return std::make_unique<PythonRuntime>(host); }

}  // namespace sonde::runtimes::python

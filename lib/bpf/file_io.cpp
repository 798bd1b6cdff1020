#include "sonde/bpf/file_io.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/capability.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

#include "file_io_shared.h"
#include "sonde/capture/limits.h"

namespace sonde::embedded {
std::string_view file_io_program();
}

namespace sonde::bpf {
namespace {

constexpr std::string_view kEventNames[kFileIoKinds] = {"generic_file_aio_read", "generic_file_aio_write",
                                                        "file_io_failed"};

std::string field(std::string_view declaration, size_t offset, size_t size, bool is_signed = false) {
  return fmt::format("\tfield:{};\toffset:{};\tsize:{};\tsigned:{:d};\n", declaration, offset, size, is_signed);
}

// Script handlers get the fields after the blank line as arguments, so anything further goes before it.
std::string format_of(int kind) {
  using Record = FileIoRecord;
  std::string text = fmt::format("name: {}\nID: {}\nformat:\n", kEventNames[kind], kFirstFileIoId + kind);
  text += field("unsigned short common_type", offsetof(Record, type), 2);
  text += field("unsigned char common_flags", offsetof(Record, flags), 1);
  text += field("unsigned char common_preempt_count", offsetof(Record, preempt_count), 1);
  text += field("int common_pid", offsetof(Record, tid), 4, true);
  text += field("u64 common_duration", offsetof(Record, duration), 8);
  text += field("u64 common_inode", offsetof(Record, inode), 8);
  text += field("u32 common_device", offsetof(Record, device), 4) + '\n';
  text += field("long long pos", offsetof(Record, position), 8, true);
  if (kind == kFileFailure)
    text += field("u32 error", offsetof(Record, failure.error), 4) +
            field("u32 is_write", offsetof(Record, failure.is_write), 4);
  else
    text += field("u64 bytes", offsetof(Record, bytes), 8);
  text += field("__data_loc char[] fname", offsetof(Record, path_location), 4) + "\nprint fmt: ";
  text += kind == kFileFailure
              ? R"("pos=%lld error=%u is_write=%u fname=%s", REC->pos, REC->error, REC->is_write, __get_str(fname))"
              : R"("pos=%lld bytes=%llu fname=%s", REC->pos, REC->bytes, __get_str(fname))";
  return text + '\n';
}

Error load_failure(int code, std::string_view action) {
  return system_error(code, "cannot {} the BPF program", action)
      .with_hint(code == EPERM
                     ? "BPF is forbidden here, by lockdown or a container's policy; see 'sonde doctor'"
                     : "it needs Linux 5.17 or later with system call tracepoints; SONDE_BPF_LOG=1 shows why");
}

}  // namespace

Status check_requirements() {
#if !defined(__x86_64__) && !defined(__aarch64__)
  return fail("sonde's BPF program knows only the system calls of x86-64 and AArch64");
#endif
  if (!path_exists("/sys/kernel/btf/vmlinux"))
    return fail("this kernel has no BTF: /sys/kernel/btf/vmlinux is missing")
        .with_hint("use a kernel built with CONFIG_DEBUG_INFO_BTF=y, as those of the main distributions are");
  if (capture::has_capability(CAP_SYS_ADMIN) ||
      (capture::has_capability(CAP_BPF) && capture::has_capability(CAP_PERFMON)))
    return {};
  return fail("loading a BPF program needs privileges").with_hint("run as root, or with CAP_BPF and CAP_PERFMON");
}

void FileIoTracer::Release::operator()(bpf_object* object) const { bpf_object__close(object); }

void FileIoTracer::Release::operator()(bpf_link* link) const { bpf_link__destroy(link); }

std::vector<capture::Event> FileIoTracer::events() {
  std::vector<capture::Event> events;
  for (const std::string_view name : kEventNames) {
    capture::Event& event =
        events.emplace_back(capture::software_event(fmt::format("vfs:{}", name), PERF_COUNT_SW_BPF_OUTPUT));
    event.attr.sample_type = PERF_SAMPLE_RAW;
    event.attr.sample_period = 1;
    event.per_cpu_only = event.levels_chosen = true;
  }
  return events;
}

void FileIoTracer::describe(perfdata::Metadata& metadata, capture::TracingData& tracing) {
  for (int kind = 0; kind < kFileIoKinds; ++kind) {
    metadata.events[kind].attr.type = PERF_TYPE_TRACEPOINT;
    metadata.events[kind].attr.config = kFirstFileIoId + kind;
    tracing.formats.push_back({"vfs", format_of(kind)});
  }
}

int FileIoTracer::map(const char* name) const { return bpf_object__find_map_fd_by_name(object_.get(), name); }

Status FileIoTracer::load(const capture::Target& target, bool all_files) {
  if (environment("SONDE_BPF_LOG").empty()) libbpf_set_print(nullptr);
  const std::string_view program = embedded::file_io_program();
  object_.reset(bpf_object__open_mem(program.data(), program.size(), nullptr));
  if (!object_) return load_failure(errno, "read");
  const int cpus = libbpf_num_possible_cpus();
  if (cpus <= 0) return system_error(-cpus, "cannot count the CPUs");
  cpu_count_ = cpus;

  const FileIoSettings settings{cpu_count_, target.system_wide(), target.inherit && !target.system_wide(), all_files};
  bpf_map* const constants = bpf_object__find_map_by_name(object_.get(), ".rodata.settings");
  if (!constants || bpf_map__set_initial_value(constants, &settings, sizeof settings) != 0 ||
      bpf_map__set_max_entries(bpf_object__find_map_by_name(object_.get(), "outputs"), kFileIoKinds * cpu_count_) != 0)
    return load_failure(errno, "configure");
  if (const int code = bpf_object__load(object_.get())) return load_failure(-code, "load");
  return {};
}

// A pidfd names the process in any PID namespace, and is never mistaken for a later one with its id.
Status FileIoTracer::mark(int pid, uint64_t state) {
  const UniqueFd process(static_cast<int>(::syscall(SYS_pidfd_open, pid, 0)));
  const int key = process.get();
  const FileIoTask task{state};
  if (process && bpf_map_update_elem(map("tasks"), &key, &task, BPF_ANY) == 0) return {};
  return errno == ESRCH || errno == ENOENT ? Status() : system_error(errno, "cannot trace process {}", pid);
}

Status FileIoTracer::mark_target(const capture::EventSet& set) {
  if (set.target().child > 0) return mark(set.target().child, kTaskTracedAfterExec);
  for (const capture::Thread& thread : set.threads())
    if (thread.pid == thread.tid) SONDE_TRY(mark(thread.pid, kTaskTraced));
  return mark(::getpid(), kTaskIgnored);
}

Status FileIoTracer::connect(const capture::Sampler& sampler) {
  for (const capture::Counter& counter : sampler.event_set().counters()) {
    if (counter.event >= kFileIoKinds) continue;
    const uint32_t index = counter.event * cpu_count_ + counter.cpu;
    const int fd = counter.fd.get();
    // A counter whose CPU has been offline is refused; its successor comes later in the list.
    if (bpf_map_update_elem(map("outputs"), &index, &fd, BPF_ANY) != 0 && links_.empty())
      return system_error(errno, "cannot connect the BPF program to CPU {}", counter.cpu);
  }
  return {};
}

Status FileIoTracer::try_loading() {
  SONDE_TRY(check_requirements());
  return FileIoTracer().load({}, true);
}

Result<FileIoTracer> FileIoTracer::attach(const capture::Sampler& sampler, bool all_files) {
  FileIoTracer tracer;
  SONDE_TRY(tracer.load(sampler.event_set().target(), all_files));
  SONDE_TRY(tracer.connect(sampler));
  SONDE_TRY(tracer.mark_target(sampler.event_set()));
  bpf_program* program = nullptr;
  bpf_object__for_each_program(program, tracer.object_.get()) {
    if (!tracer.links_.emplace_back(bpf_program__attach(program))) return load_failure(errno, "attach");
  }
  return tracer;
}

Result<uint64_t> FileIoTracer::dropped() const {
  const uint32_t zero = 0;
  uint64_t count = 0;
  // The kernel skips a program that is already running on that CPU.
  bpf_prog_info info{};
  uint32_t size = sizeof info;
  if (bpf_map_lookup_elem(map("dropped"), &zero, &count) != 0 ||
      bpf_obj_get_info_by_fd(bpf_program__fd(bpf_object__find_program_by_name(object_.get(), "on_return")), &info,
                             &size) != 0)
    return system_error(errno, "cannot read the BPF program's count of dropped calls");
  return count + info.recursion_misses;
}

}  // namespace sonde::bpf

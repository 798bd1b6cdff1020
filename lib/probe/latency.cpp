#include "sonde/probe/latency.h"

#include <bpf/libbpf.h>

#include <algorithm>
#include <cerrno>

#include "registers.h"
#include "sonde/base/bytes.h"
#include "sonde/capture/choice.h"
#include "sonde/capture/probe_syntax.h"
#include "sonde/probe/events.h"
#include "sonde/tracefs/ring_reader.h"

namespace sonde::probe {
namespace {

constexpr uint64_t kDurationRingBytes = uint64_t{16} << 20;
constexpr uint64_t kDurationRound = kNanosPerSecond / 50;  // the ring wakes nobody

Status check_latency_request(const tracefs::FunctionRequest& request) {
  const tracefs::FunctionTraceOptions& trace = request.trace;
  if (request.mode != tracefs::FunctionMode::kLatency)
    return usage_error("-x is for 'sonde ftrace latency'")
        .with_hint("'sonde record -e uprobe:PATH:FUNCTION' traces calls");
  if (trace.functions.empty()) return usage_error("latency needs a function").with_hint("name one with -T");
  if (request.tracer || request.order || !request.output.empty() || !request.function_options.empty() ||
      !request.graph_options.empty() || !trace.excluded_functions.empty() || !trace.graph_roots.empty() ||
      !trace.excluded_graphs.empty())
    return usage_error("-t, -s, -o, -N, -G, -g, --func-opts and --graph-opts are for the kernel's functions, not -x");
  return {};
}

// Both ends of each function's own code.
Result<std::vector<bpf::ProbePlace>> places_to_time(const std::string& program,
                                                    const std::vector<std::string>& functions, const Console& console) {
  const std::unique_ptr<Image> image = SONDE_TRY(Image::open({program}));
  if (!has_known_registers(image->machine())) return fail("sonde can time only the functions of 64-bit programs");
  std::vector<Notice> notices;
  std::vector<bpf::ProbePlace> places;
  // -T splits its value at commas, which a C++ name may have too.
  const std::string all = join(functions, ",");
  for (std::string_view rest = all; !rest.empty();) {
    const size_t end = capture::find_outside_names(rest, ",");
    const Spec spec{.point = {.function = std::string(rest.substr(0, end)), .is_return = true}};
    rest.remove_prefix(std::min(end + 1, rest.size()));
    for (const Probe& probe : SONDE_TRY(resolve(spec, *image, {}, Arguments::kNone, notices))) {
      for (bpf::ProbePlace& place : SONDE_TRY(places_of(probe, 0))) {
        if (std::ranges::count(places, place.offset, &bpf::ProbePlace::offset)) continue;
        // A tail call shares its caller's frame, so each function keeps its own times.
        place.site.event = places.size() / 2;
        places.push_back(place);
        place.is_return = false;
        places.push_back(std::move(place));
      }
    }
  }
  console.show(notices);
  return places;
}

struct Durations {
  static int add(void* durations, void* data, size_t /*size*/) {
    Durations& self = *static_cast<Durations*>(durations);
    const auto duration = load<ProbeDuration>(data);
    ++self.returns;
    if (self.is_on && (self.cpus.empty() || std::ranges::count(self.cpus, static_cast<int>(duration.cpu))))
      self.histogram.on_event({.kind = tracefs::FunctionEvent::Kind::kExit, .duration = duration.nanos});
    return 0;
  }

  std::vector<int> cpus;
  bool is_on;
  uint64_t returns = 0;
  tracefs::LatencyHistogram histogram;
};

void tell_of_missing_calls(uint64_t entered, uint64_t returned, uint64_t lost, const Console& console) {
  if (lost)
    console.warn(fmt::format("{} calls were lost, so the counts and totals are too low", format_count(lost)),
                 "enlarge the buffer with -m");
  if (entered > returned + lost)
    console.warn(
        fmt::format("{} calls were not seen to return, and are left out", format_count(entered - returned - lost)),
        "they were still running, were left by longjmp or exit, or lay more than 64 probed calls deep");
}

}  // namespace

Result<int> run_latency(const std::string& program, const tracefs::FunctionRequest& request, Console& console) {
  SONDE_TRY(check_latency_request(request));
  const tracefs::FunctionTraceOptions& trace = request.trace;
  std::vector<bpf::ProbePlace> places = SONDE_TRY(places_to_time(program, trace.functions, console));
  RunLoop loop = SONDE_TRY(tracefs::create_tracing_loop(request.command));
  const capture::TargetChoice choice{trace.all_tasks, !trace.inherit, {trace.cpus, trace.pids, trace.tids}};
  const capture::Target target = SONDE_TRY(choice.resolve(loop.command_pid().value_or(-1), /*has_cgroups=*/false));
  const auto threads = target.system_wide() ? std::vector<capture::Thread>() : SONDE_TRY(capture::list_threads(target));

  bpf::Program timer = bpf::probe_program(bpf::ProbeJob::kTime, std::move(places), target, !trace.tids.empty());
  timer.direct_ring_bytes = trace.buffer_size ? trace.buffer_size : kDurationRingBytes;
  bpf::Tracer tracer = SONDE_TRY(bpf::Tracer::load(timer, target));
  Durations durations{trace.cpus, trace.delay == 0};
  const std::unique_ptr<ring_buffer, bpf::Release> ring(
      ring_buffer__new(tracer.map("direct"), Durations::add, &durations, nullptr));
  if (!ring) return system_error(errno, "cannot map the BPF program's ring");
  const auto drain = [&]() -> Status {
    const int code = ring_buffer__consume(ring.get());
    return code < 0 ? system_error(-code, "cannot read the BPF program's ring") : Status();
  };
  SONDE_TRY(tracer.follow(target, threads));

  loop.every(kDurationRound, drain);
  loop.after(trace.delay, [&] {
    Status drained = drain();
    durations.is_on = true;
    return drained;
  });
  if (target.attaches()) loop.end_when([target] { return !capture::is_alive(target); });
  if (request.command.empty()) console.note("tracing: press Ctrl-C to stop");
  SONDE_TRY(loop.start());
  while (SONDE_TRY(loop.wait())) continue;
  const uint64_t entered = SONDE_TRY(bpf::total_probe_tally(tracer, kProbeCallsEntered));
  SONDE_TRY(drain());
  const uint64_t lost = SONDE_TRY(tracer.take_dropped());
  const int status = loop.finish(console);
  durations.histogram.print(request.in_nanoseconds, console.out());
  tell_of_missing_calls(entered, durations.returns, lost, console);
  return status;
}

}  // namespace sonde::probe

#include "function_stream.h"

#include <algorithm>

#include "sonde/base/text.h"
#include "sonde/tracefs/ring_reader.h"

namespace sonde::tracefs {
namespace {

constexpr int32_t kDeepestCall = 1024;

uint64_t began_at(const FunctionEvent& event) {
  return event.time - (event.kind == FunctionEvent::Kind::kExit ? std::min(event.duration, event.time) : 0);
}

}  // namespace

Status FunctionStream::load_layout(const Tracefs& tracefs, std::string_view name, std::string_view first,
                                   std::string_view second, Layout& layout) {
  TracingData data;
  const EventFormat& format = *SONDE_TRY(load_format(tracefs, "ftrace", name, data));
  std::vector<std::pair<std::string_view, Field*>> wanted{{first, &layout.first}, {second, &layout.second}};
  if (&layout == &exit_)
    wanted.insert(wanted.end(), {{"calltime", &layout.call_time}, {"rettime", &layout.return_time}});
  for (const auto& [field_name, target] : wanted) {
    const Field* field = format.field(field_name);
    if (!field) return fail("this kernel's {} event has no field '{}'", name, field_name);
    *target = *field;
  }
  layout.id = format.id;
  return {};
}

Result<FunctionStream> FunctionStream::create(const Tracefs& tracefs, Tracer tracer, std::optional<int> held_command) {
  FunctionStream stream;
  if (tracer == Tracer::kFunction) {
    SONDE_TRY(stream.load_layout(tracefs, "function", "ip", "parent_ip", stream.call_));
    SONDE_TRY(stream.load_layout(tracefs, "kernel_stack", "size", "caller", stream.stack_));
    stream.stack_.second.size = 0;  // declared as 8 addresses, but as long as the event
  } else {
    SONDE_TRY(stream.load_layout(tracefs, "funcgraph_entry", "func", "depth", stream.entry_));
    SONDE_TRY(stream.load_layout(tracefs, "funcgraph_exit", "func", "depth", stream.exit_));
  }
  if (TracingData data; held_command)
    stream.exec_id_ = SONDE_TRY(load_format(tracefs, kExecSystem, kExecEvent, data))->id;
  stream.held_command_ = held_command;
  return stream;
}

void FunctionStream::add_page(uint32_t cpu, std::string_view page) {
  Queue& queue = queues_[cpu];
  queue.head.cpu = cpu;
  queue.pages.emplace_back(page);
  queue.newest_page_time = PageDecoder(page, {}).time();
  fresh_pages_ = true;
}

bool FunctionStream::decode(const RawEvent& raw, FunctionEvent& event) {
  using Kind = FunctionEvent::Kind;
  const uint16_t type = raw.type();
  if (type == entry_.id || type == exit_.id) {
    const Layout& layout = type == entry_.id ? entry_ : exit_;
    event.kind = type == entry_.id ? Kind::kEntry : Kind::kExit;
    event.function = layout.first.number(raw.payload);
    event.depth = std::clamp(static_cast<int32_t>(layout.second.number(raw.payload)), 0, kDeepestCall);
    if (type == exit_.id) {
      // The two times may come from different CPUs' clocks.
      const uint64_t called = exit_.call_time.number(raw.payload);
      event.duration = std::max(exit_.return_time.number(raw.payload), called) - called;
    }
  } else if (type == call_.id) {
    event.kind = Kind::kCall;
    event.function = call_.first.number(raw.payload);
    event.caller = call_.second.number(raw.payload);
  } else if (type == stack_.id) {
    event.kind = Kind::kStack;
    event.stack = stack_.second.bytes(raw.payload).substr(0, stack_.first.number(raw.payload) * sizeof(long));
  } else {
    if (type == exec_id_) exec_time_ = std::min(exec_time_, raw.time);
    return false;
  }
  event.time = raw.time;
  event.tid = raw.tid();
  event.flags = raw.flags();
  event.preempt_count = raw.preempt_count();
  return true;
}

void FunctionStream::advance(Queue& queue) {
  queue.has_head = true;
  for (RawEvent raw;;) {
    while (queue.decoder.next(raw))
      if (decode(raw, queue.head)) return;
    if (queue.decoding) queue.pages.pop_front();
    queue.decoding = !queue.pages.empty();
    queue.has_head = queue.decoding;
    if (!queue.decoding) return;
    queue.decoder = PageDecoder(queue.pages.front(), {});
    if (const auto lost = queue.decoder.lost()) {
      queue.head = {.cpu = queue.head.cpu, .time = queue.decoder.time(), .lost = *lost};
      exec_time_ = std::min(exec_time_, queue.head.time);  // the execve may have been among them
      return;
    }
  }
}

bool FunctionStream::deliver(const std::vector<uint32_t>& cpus_behind,
                             const std::vector<FunctionConsumer*>& consumers) {
  // Whatever is older than a page of the previous pass has been read by now, except on CPUs that we did not catch up
  // with.
  const bool fresh = fresh_pages_;
  fresh_pages_ = false;
  uint64_t limit = fresh ? safe_time_ : UINT64_MAX;
  for (const uint32_t cpu : cpus_behind) limit = std::min(limit, queues_[cpu].newest_page_time);
  std::vector<Queue*> heap;
  for (auto& [cpu, queue] : queues_) {
    safe_time_ = std::max(safe_time_, queue.newest_page_time);
    if (!queue.has_head) advance(queue);
    if (queue.has_head) heap.push_back(&queue);
  }
  const auto later = [](const Queue* a, const Queue* b) { return a->head.time > b->head.time; };
  std::make_heap(heap.begin(), heap.end(), later);
  while (!heap.empty() && heap.front()->head.time <= limit) {
    std::pop_heap(heap.begin(), heap.end(), later);
    Queue& queue = *heap.back();
    const uint64_t until = heap.size() > 1 ? std::min(limit, heap.front()->head.time) : limit;
    for (; queue.has_head && queue.head.time <= until; advance(queue))
      if (queue.head.tid != held_command_ || began_at(queue.head) >= exec_time_)
        for (FunctionConsumer* consumer : consumers) consumer->on_event(queue.head);
    if (queue.has_head)
      std::push_heap(heap.begin(), heap.end(), later);
    else
      heap.pop_back();
  }
  return fresh;
}

// Releases the command, and turns tracing on before that or after the delay.
Status FunctionTracer::start(RunLoop& loop) {
  std::vector<int> watched = options_.pids;
  watched.insert(watched.end(), options_.tids.begin(), options_.tids.end());
  loop.end_with(std::move(watched));
  const auto turn_on = [buffer = buffer_] { return buffer.set("tracing_on", "1"); };
  if (options_.delay == 0) SONDE_TRY(turn_on());
  SONDE_TRY(loop.start());
  if (options_.delay != 0) loop.after(options_.delay, turn_on);
  if (!held_command_) return {};
  // While it is on, every process takes the slow path into system calls.
  return buffer_.add(fmt::format("events/{}/{}/enable", kExecSystem, kExecEvent), "0");
}

Result<uint64_t> FunctionTracer::run(RunLoop& loop, const std::vector<FunctionConsumer*>& consumers) {
  constexpr uint64_t kPollPeriod = 50 * kNanosPerMilli;
  FunctionStream stream = SONDE_TRY(FunctionStream::create(buffer_.tracefs(), options_.tracer, held_command_));
  RingReader reader = SONDE_TRY(RingReader::open(buffer_));
  const std::vector<int> descriptors = reader.descriptors();
  std::vector<uint32_t> behind;
  const auto pass = [&]() -> Result<bool> {
    behind = SONDE_TRY(reader.read_some([&](uint32_t cpu, std::string_view page) { stream.add_page(cpu, page); }));
    const bool fresh = stream.deliver(behind, consumers);
    for (FunctionConsumer* consumer : consumers) SONDE_TRY(consumer->flush(!fresh));
    return fresh;
  };

  SONDE_TRY(start(loop));
  while (SONDE_TRY(loop.wait(descriptors, behind.empty() ? kPollPeriod : 0))) SONDE_TRY(pass());
  SONDE_TRY(buffer_.add("tracing_on", "0"));
  while (SONDE_TRY(pass())) continue;
  return reader.lost();
}

}  // namespace sonde::tracefs

#include "sample_objects.h"

#include <elf.h>

#include "sonde/base/text.h"
#include "sonde/symbols/object.h"

namespace sonde::script {
namespace {

unsigned elf_binding(symbols::Symbol::Binding binding) {
  if (binding == symbols::Symbol::Binding::kLocal) return STB_LOCAL;
  return binding == symbols::Symbol::Binding::kWeak ? STB_WEAK : STB_GLOBAL;
}

// A function of a source file has no addresses.
uint64_t offset_in_function(const replay::Frame& frame, const symbols::Symbol& symbol) {
  return frame.object->is_source() ? 0 : frame.address - symbol.address;
}

}  // namespace

SampleObjects::SampleObjects(const Interpreter& python, replay::Replay& replay, bool inlined)
    : python_(python), replay_(replay), inlined_(inlined) {
  keys_.sample = python.key("sample");
  keys_.comm = python.key("comm");
  keys_.callchain = python.key("callchain");
  keys_.raw = python.key("raw_buf");
  keys_.branches = python.key("brstack");
  keys_.ip = python.key("ip");
  keys_.time = python.key("time");
  keys_.period = python.key("period");
  keys_.address = python.key("addr");
  keys_.weight = python.key("weight");
}

PyRef SampleObjects::comm(const replay::Sample& sample) {
  PyRef& name = comms_[sample.thread->comm];
  if (!name) name = python_.text(replay_.comm(sample.thread->comm));
  return name;
}

PyRef SampleObjects::field(const tracefs::Field& field, std::string_view payload) const {
  if (field.is_string) return python_.text(field.text(payload));
  if (!field.is_number()) {
    const std::string_view bytes = field.bytes(payload);
    return python_.own(python_.PyByteArray_FromStringAndSize(bytes.data(), std::ssize(bytes)));
  }
  const uint64_t value = field.number(payload);
  return field.is_signed ? python_.integer(static_cast<int64_t>(value)) : python_.natural(value);
}

PyRef SampleObjects::chain_entry(replay::FrameId id, uint64_t address) const {
  const replay::Frame& frame = replay_.frames()[id];
  const replay::Function& function = replay_.frames().function(frame.function);
  PyRef entry = python_.dict();
  python_.set(entry, keys_.ip, python_.natural(address));
  if (const symbols::Symbol* symbol = replay_.frames().symbol_at(id)) {
    const uint64_t into = offset_in_function(frame, *symbol);
    const uint64_t start = frame.object->shown_offset(frame.offset) - into;
    const PyRef facts = python_.dict();
    python_.set(facts, "start", python_.natural(start));
    python_.set(facts, "end", python_.natural(frame.object->is_source() ? start : start + symbol->size));
    python_.set(facts, "binding", python_.natural(elf_binding(symbol->binding)));
    python_.set(facts, "name", python_.text(function.name));
    python_.set(entry, "sym", facts);
    python_.set(entry, "sym_off", python_.natural(into));
  }
  if (frame.object->kind() != symbols::ObjectKind::kUnknown)
    python_.set(entry, "dso", python_.text(frame.object->path()));
  return entry;
}

PyRef SampleObjects::callchain(const replay::Sample& sample) {
  PyRef chain = python_.list();
  const replay::Stack stack = replay_.stack(sample);
  for (size_t index = 0; index < stack.frames.size(); ++index) {
    std::vector<PyRef>& entries = chain_entries_[{stack.frames[index], stack.addresses[index]}];
    if (entries.empty())
      for (const replay::FrameId call :
           inlined_ ? replay_.frames().with_inlined(stack.frames[index]) : stack.frames.subspan(index, 1))
        entries.push_back(chain_entry(call, stack.addresses[index]));
    for (const PyRef& entry : entries) python_.append(chain, python_.copy(entry));
  }
  return chain;
}

PyRef SampleObjects::branches(const replay::Sample& sample) const {
  PyRef all = python_.list();
  for (size_t offset = 0; offset < sample.branches.bytes.size(); offset += sizeof(perf_branch_entry)) {
    const auto entry = load<perf_branch_entry>(&sample.branches.bytes[offset]);
    const PyRef branch = python_.dict();
    python_.set(branch, "from", python_.natural(entry.from));
    python_.set(branch, "to", python_.natural(entry.to));
    python_.set(branch, "mispred", python_.truth(entry.mispred));
    python_.set(branch, "predicted", python_.truth(entry.predicted));
    python_.set(branch, "in_tx", python_.truth(entry.in_tx));
    python_.set(branch, "abort", python_.truth(entry.abort));
    python_.set(branch, "cycles", python_.natural(entry.cycles));
    python_.append(all, branch);
  }
  return all;
}

// Every key is there from the start, in perf's order, so that filling in a copy never grows it.
PyRef SampleObjects::place_template(const replay::Sample& sample, replay::FrameId leaf) {
  const replay::Frame& frame = replay_.frames()[leaf];
  const replay::Function& function = replay_.frames().function(frame.function);
  PyRef all = python_.dict();
  python_.set(all, "ev_name", python_.text(replay_.event_name(sample.event)));
  python_.set(all, "attr", python_.bytes(bytes_of(replay_.metadata().events[sample.event].attr)));
  for (const PyRef* key : {&keys_.sample, &keys_.raw, &keys_.comm}) python_.set(all, *key, python_.bytes(""));
  if (frame.object->kind() != symbols::ObjectKind::kUnknown) {
    python_.set(all, "dso", python_.text(frame.object->path()));
    python_.set(all, "dso_bid", python_.text(to_hex(frame.object->build_id())));
  }
  if (const symbols::Symbol* symbol = replay_.frames().symbol_at(leaf)) {
    python_.set(all, "symbol", python_.text(function.name));
    python_.set(all, "symoff", python_.natural(offset_in_function(frame, *symbol)));
  }
  for (const char* key : {"callchain", "brstack", "brstacksym"}) python_.set(all, key, python_.list());
  for (const char* key : {"iregs", "uregs"}) python_.set(all, key, python_.text(""));
  return all;
}

PyRef SampleObjects::thread_template(const replay::Sample& sample) const {
  PyRef fields = python_.dict();
  python_.set(fields, "pid", python_.natural(static_cast<uint32_t>(sample.pid)));
  python_.set(fields, "tid", python_.natural(static_cast<uint32_t>(sample.tid)));
  python_.set(fields, "cpu", python_.natural(static_cast<uint32_t>(sample.cpu)));
  for (const char* key : {"ip", "time", "period", "phys_addr", "addr", "weight", "transaction", "datasrc"})
    python_.set(fields, key, python_.natural(0));
  python_.set(fields, "cpumode", python_.natural(sample.cpu_mode()));
  return fields;
}

PyRef SampleObjects::dictionary(const replay::Sample& sample, const PyRef& callchain) {
  PyRef& thread = threads_[{sample.pid, sample.tid, sample.cpu, sample.cpu_mode()}];
  if (!thread) thread = thread_template(sample);
  const PyRef fields = python_.copy(thread);
  python_.set(fields, keys_.ip, python_.natural(sample.ip));
  python_.set(fields, keys_.time, python_.natural(sample.time));
  python_.set(fields, keys_.period, python_.natural(sample.period));
  if (sample.address) python_.set(fields, keys_.address, python_.natural(sample.address));
  if (sample.weight) python_.set(fields, keys_.weight, python_.natural(sample.weight));
  if (sample.physical_address) python_.set(fields, "phys_addr", python_.natural(sample.physical_address));
  if (sample.transaction) python_.set(fields, "transaction", python_.natural(sample.transaction));
  if (sample.data_source) python_.set(fields, "datasrc", python_.natural(sample.data_source));

  const replay::FrameId leaf = replay_.leaf(sample);
  PyRef& place = places_[{sample.event, leaf}];
  if (!place) place = place_template(sample, leaf);
  PyRef all = python_.copy(place);
  python_.set(all, keys_.sample, fields);
  python_.set(all, keys_.comm, comm(sample));
  python_.set(all, keys_.callchain, callchain);
  if (!sample.raw.empty()) python_.set(all, keys_.raw, python_.bytes(sample.raw));
  if (!sample.branches.empty()) python_.set(all, keys_.branches, branches(sample));
  return all;
}

}  // namespace sonde::script

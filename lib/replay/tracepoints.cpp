#include "sonde/replay/tracepoints.h"

#include "sonde/base/text.h"

namespace sonde::replay {

Tracepoints::Tracepoints(const perfdata::Metadata& metadata, const Machine& machine) : metadata_(metadata) {
  context_.symbols = [&machine](uint64_t address) -> std::optional<tracefs::KernelSymbol> {
    const MappedRange* range = machine.kernel().find(address);
    const auto own = range ? range->object->address_of(address) : std::nullopt;
    const symbols::Symbol* symbol = own ? range->object->symbols().find(*own) : nullptr;
    if (!symbol) return std::nullopt;
    return tracefs::KernelSymbol{symbol->name, *own - symbol->address};
  };
}

const tracefs::EventFormat* Tracepoints::format(uint32_t event) {
  if (event < formats_.size() && formats_[event]) return formats_[event];
  const perf_event_attr& attr = metadata_.events[event].attr;
  if (attr.type != PERF_TYPE_TRACEPOINT) return nullptr;
  if (!data_ && !metadata_.tracing_data.empty()) {
    data_ = tracefs::TracingData::parse(metadata_.tracing_data).value_or({});
    context_.strings = &data_->strings;
  }
  formats_.resize(metadata_.events.size());
  formats_[event] = data_ ? data_->find(attr.config) : nullptr;
  if (!formats_[event] && !problem_)
    problem_ =
        fail("the recording has no readable format for {}, so its fields are unknown", metadata_.events[event].name);
  return formats_[event];
}

void Tracepoints::print(uint32_t event, std::string_view payload, std::string& out) {
  if (const tracefs::EventFormat* known = format(event))
    known->print(payload, context_, out);
  else
    out += "raw=" + to_hex(payload);
}

}  // namespace sonde::replay

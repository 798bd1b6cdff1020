#include "sonde/replay/tracepoints.h"

namespace sonde::replay {

const tracefs::EventFormat* Tracepoints::find(uint32_t event) {
  const perf_event_attr& attr = metadata_.events[event].attr;
  if (attr.type != PERF_TYPE_TRACEPOINT) return nullptr;
  // Data that does not parse has no formats, which is reported for the first event that needs one.
  if (!data_ && !metadata_.tracing_data.empty())
    data_ = tracefs::TracingData::parse(metadata_.tracing_data).value_or({});
  return data_ ? data_->find(attr.config) : nullptr;
}

const tracefs::EventFormat* Tracepoints::format(uint32_t event) {
  const tracefs::EventFormat* found = find(event);
  if (!found && !formatless_event_ && metadata_.events[event].attr.type == PERF_TYPE_TRACEPOINT)
    formatless_event_ = event;
  return found;
}

std::optional<tracefs::KernelSymbol> kernel_symbol_at(const AddressSpace& kernel, uint64_t address) {
  const MappedRange* range = kernel.find(address);
  const auto own = range ? range->object->address_of(address) : std::nullopt;
  const symbols::Symbol* symbol = own ? range->object->symbols().find(*own) : nullptr;
  if (!symbol) return std::nullopt;
  return tracefs::KernelSymbol{symbol->name, *own - symbol->address};
}

}  // namespace sonde::replay

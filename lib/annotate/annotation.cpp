#include "sonde/annotate/annotation.h"

#include <algorithm>
#include <map>

#include "sonde/annotate/disassembler.h"
#include "sonde/base/text.h"
#include "source_files.h"

namespace sonde::annotate {
namespace {

void add_weight(profile::Totals& sum, const profile::Totals& more) {
  sum.period += more.period;
  sum.samples += more.samples;
}

template <typename Visit>
void for_each_bucket(const profile::Profile& profile, uint32_t event, const replay::Filter& filter,
                     const Visit& visit) {
  for (const profile::Bucket& bucket : profile.buckets()) {
    const profile::Context& context = profile.contexts()[bucket.context];
    if (context.event == event && filter.admits_thread(context.pid, context.tid, profile.text(context.comm)))
      visit(bucket);
  }
}

Result<std::string_view> code_of(const replay::Function& function) {
  symbols::Object& object = *function.object;
  if (!function.symbol)
    return fail("{} in {} has no symbol: {}", function.name, object.name(), object.problem().message)
        .with_hint(object.problem().hint);
  const std::string_view code =
      object.elf() ? object.elf()->bytes_at(function.symbol->address, function.symbol->size) : "";
  if (!code.empty()) return code;
  const Error error = fail("the code of {} in {} is not at hand", function.name, object.name());
  switch (object.kind()) {
    case symbols::ObjectKind::kKernel:
    case symbols::ObjectKind::kModule:
      return Error(error).with_hint("the kernel's own functions need its image: give it with --vmlinux");
    case symbols::ObjectKind::kJit:
      return Error(error).with_hint("a JIT's symbol map has names but no code");
    default:
      return Error(error).with_hint(
          fmt::format("put {} back, or name the folder that stands for / with --symfs", object.path()));
  }
}

class Lister {
 public:
  Lister(const replay::Function& function, const profile::Profile& profile, const AnnotationOptions& options)
      : object_(*function.object),
        symbol_(*function.symbol),
        demangle_(profile.frames().demangles()),
        options_(options),
        sources_(options.source_directories, profile.sources().at(0).symfs, object_.elf()->path()) {}

  std::string name_of(const symbols::Symbol& symbol) const { return replay::display_name(symbol.name, demangle_); }

  void list(const std::vector<Instruction>& instructions, const std::map<uint64_t, profile::Totals>& samples,
            Annotation& annotation) {
    symbols::DebugInfo* debug_info = options_.source ? object_.debug_info() : nullptr;
    std::vector<Line>& listing = annotation.listing;
    std::map<std::pair<std::string_view, uint32_t>, Line> source_lines;
    symbols::SourceLocation current;
    size_t run = 0;  // where the current source line is in the listing
    bool any_source = false;
    auto sample = samples.begin();
    for (const Instruction& instruction : instructions) {
      Line line = describe(instruction);
      for (; sample != samples.end() && sample->first < instruction.address + instruction.bytes.size(); ++sample)
        add_weight(line.weight, sample->second);
      const symbols::SourceLocation where = debug_info ? debug_info->location(instruction.address) : current;
      if (!where.file.empty()) {
        if (where.file != current.file || where.line != current.line) {
          const std::optional<std::string> text = sources_.text(where);
          any_source |= text.has_value();
          run = listing.size();
          listing.push_back({true,
                             {},
                             fmt::format("{}:{}", base_name(where.file), where.line),
                             text.value_or(""),
                             instruction.address});
          source_lines.try_emplace({where.file, where.line}, listing.back());
        }
        add_weight(listing[run].weight, line.weight);
        add_weight(source_lines[{where.file, where.line}].weight, line.weight);
      }
      current = where;
      listing.push_back(std::move(line));
    }
    if (!any_source) std::erase_if(listing, [](const Line& line) { return line.is_source; });

    for (const auto& [where, line] : source_lines)
      if (line.weight.period) annotation.hot_lines.push_back(line);
    std::stable_sort(annotation.hot_lines.begin(), annotation.hot_lines.end(),
                     [](const Line& a, const Line& b) { return a.weight.period > b.weight.period; });
    annotation.notes = sources_.notes();
    if (options_.source && source_lines.empty())
      annotation.notes.push_back(fmt::format(
          "no source lines: found no DWARF for this function in {} or a debug file of it; build with -g, or install "
          "its debug package",
          object_.path()));
  }

 private:
  Line describe(const Instruction& instruction) const {
    Line line{false, {}, fmt::format("{:x}", instruction.address), "", instruction.address};
    if (options_.raw_bytes) line.text = fmt::format("{:<22} ", to_hex(instruction.bytes));
    if (instruction.mnemonic.empty()) {
      line.text += "(unknown) " + to_hex(instruction.bytes);
      return line;
    }
    line.text += instruction.mnemonic;
    if (instruction.operands.empty() && !instruction.target) return line;
    line.text +=
        fmt::format("{:{}} {}", "", 7 - std::min<size_t>(7, instruction.mnemonic.size()), instruction.operands);
    if (!instruction.target) return line;
    const uint64_t target = *instruction.target;
    line.text += fmt::format("{:x}", target);
    if (target - symbol_.address < symbol_.size) line.jump = target;
    const symbols::Symbol* symbol = object_.symbols().find(target);
    if (symbol && symbol->address == target)
      line.text += fmt::format(" <{}>", name_of(*symbol));
    else if (symbol && !line.jump)
      line.text += fmt::format(" <{}+{:#x}>", name_of(*symbol), target - symbol->address);
    return line;
  }

  symbols::Object& object_;
  const symbols::Symbol& symbol_;
  const bool demangle_;
  const AnnotationOptions& options_;
  SourceFiles sources_;
};

}  // namespace

std::string Annotation::figures() const {
  return fmt::format(" in {}: {} samples, {:.2f}% of {}", object, format_count(total.samples),
                     event_total.period ? 100.0 * total.period / event_total.period : 0, event);
}

Result<Annotation> annotate(const profile::Profile& profile, uint32_t event, const replay::Filter& threads,
                            const replay::Function& function, const AnnotationOptions& options) {
  const replay::Frames& frames = profile.frames();
  const std::string_view code = SONDE_TRY(code_of(function));
  const std::vector<Instruction> instructions =
      SONDE_TRY(disassemble(function.object->elf()->machine(), code, function.symbol->address, options.intel_syntax));

  Lister lister(function, profile, options);
  Annotation annotation{lister.name_of(*function.symbol), function.object->name(), profile.events()[event].name};
  annotation.event_total = profile.totals()[event];
  std::map<uint64_t, profile::Totals> samples;
  for_each_bucket(profile, event, threads, [&](const profile::Bucket& bucket) {
    if (frames.function_of(bucket.leaf).symbol != function.symbol) return;
    add_weight(samples[frames[bucket.leaf].address], {bucket.period, bucket.samples});
    add_weight(annotation.total, {bucket.period, bucket.samples});
  });
  lister.list(instructions, samples, annotation);
  return annotation;
}

std::vector<SampledFunction> sampled_functions(const profile::Profile& profile, uint32_t event,
                                               const replay::Filter& filter) {
  const replay::Frames& frames = profile.frames();
  std::vector<uint64_t> periods(frames.function_count());
  for_each_bucket(profile, event, filter,
                  [&](const profile::Bucket& b) { periods[frames[b.leaf].function] += b.period; });
  std::vector<SampledFunction> functions;
  for (replay::FunctionId id = 0; id < periods.size(); ++id)
    if (periods[id] && filter.admits_function(frames.function(id))) functions.push_back({id, periods[id]});
  std::stable_sort(functions.begin(), functions.end(),
                   [](const auto& a, const auto& b) { return a.period > b.period; });
  return functions;
}

}  // namespace sonde::annotate

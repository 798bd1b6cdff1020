#include "sonde/annotate/annotation.h"

#include <algorithm>
#include <map>

#include "sonde/annotate/disassembler.h"
#include "sonde/base/text.h"
#include "sonde/symbols/object.h"
#include "source_files.h"

namespace sonde::annotate {
namespace {

template <typename Visit>
void for_each_bucket(const profile::Profile& profile, uint32_t event, const replay::Filter& filter,
                     const Visit& visit) {
  for (const profile::Bucket& bucket : profile.buckets()) {
    const profile::Context& context = profile.context_of(bucket);
    if (context.event == event && filter.admits_thread(context.pid, context.tid, profile.text(context.comm)))
      visit(bucket);
  }
}

std::string where_to_get_code(const symbols::Object& object) {
  switch (object.kind()) {
    case symbols::ObjectKind::kKernel:
    case symbols::ObjectKind::kModule:
      return "the kernel's own functions need its image: give it with --vmlinux";
    case symbols::ObjectKind::kJit:
      return "a perf map has names but no code; a jitdump has the code too (node --perf-prof, python -X perf_jit)";
    case symbols::ObjectKind::kInterpretedSource:
    case symbols::ObjectKind::kJitSource:
      return "a recording has only the names and lines of such functions: see them with --sort srcline";
    default:
      return fmt::format("put {} back, or name the folder that stands for / with --symfs", object.path());
  }
}

Result<symbols::MachineCode> code_of(const replay::Function& function, const symbols::Symbol* version) {
  const symbols::Object& object = *function.object;
  if (!version)
    return fail("{} in {} has no symbol: {}", function.name, object.name(), object.problem().message)
        .with_hint(object.problem().hint);
  if (object.has_changed())
    return fail("{} has been overwritten since it was opened", object.path()).with_hint("start again");
  symbols::MachineCode code = object.code_of(*version);
  if (!code.bytes.empty()) return code;
  return fail("the code of {} in {} is not at hand", function.name, object.name()).with_hint(where_to_get_code(object));
}

// The samples in one piece of code. A JIT may have made several for a function.
struct Version {
  const symbols::Symbol* symbol = nullptr;
  profile::Totals total;
  std::map<uint64_t, profile::Totals> samples;  // by their distance from its start
};

// Heaviest first, and never empty.
std::vector<Version> versions_of(const replay::Function& function, const profile::Profile& profile, uint32_t event,
                                 const replay::Filter& threads) {
  const replay::Frames& frames = profile.frames();
  std::vector<Version> versions{{function.symbol}};
  if (!function.symbol) return versions;
  for_each_bucket(profile, event, threads, [&](const profile::Bucket& bucket) {
    if (frames.function_of(bucket.leaf).symbol != function.symbol) return;
    const uint64_t address = frames[bucket.leaf].address;
    const symbols::Symbol* symbol = frames.symbol_at(bucket.leaf);
    if (!symbol) return;
    auto version = std::ranges::find(versions, symbol, &Version::symbol);
    if (version == versions.end()) version = versions.insert(version, {symbol});
    version->samples[address - symbol->address] += {bucket.period, bucket.samples};
    version->total += {bucket.period, bucket.samples};
  });
  std::ranges::stable_sort(versions, std::greater(), [](const Version& version) { return version.total.period; });
  return versions;
}

class Lister {
 public:
  // The symbol's code ran at `start`.
  Lister(const symbols::Object& object, const symbols::Symbol& symbol, uint64_t start, const profile::Profile& profile,
         const AnnotationOptions& options)
      : object_(object),
        symbol_(symbol),
        start_(start),
        demangle_(profile.frames().demangles()),
        options_(options),
        sources_(options.source_directories, profile.sources().at(0).symfs, object.elf() ? object.elf()->path() : "") {}

  std::string name_of(const symbols::Symbol& symbol) const { return replay::display_name(symbol.name, demangle_); }

  // Walks the instructions and the samples together, both in the order of their addresses.
  void list(const std::vector<Instruction>& instructions, const std::map<uint64_t, profile::Totals>& samples,
            Annotation& annotation) {
    symbols::DebugInfo* debug_info = options_.source ? object_.debug_info() : nullptr;
    std::vector<Line>& listing = annotation.listing;
    auto sample = samples.begin();
    for (const Instruction& instruction : instructions) {
      Line line = describe(instruction);
      const uint64_t distance = instruction.address - start_;
      for (; sample != samples.end() && sample->first < distance + instruction.bytes.size(); ++sample)
        line.weight += sample->second;
      if (debug_info) add_to_source_line(debug_info->location(symbol_.address + distance), line, listing);
      listing.push_back(std::move(line));
    }
    if (!found_any_source_) std::erase_if(listing, [](const Line& line) { return line.is_source; });

    for (const auto& [where, line] : source_lines_)
      if (line.weight.period) annotation.hot_lines.push_back(line);
    std::stable_sort(annotation.hot_lines.begin(), annotation.hot_lines.end(),
                     [](const Line& a, const Line& b) { return a.weight.period > b.weight.period; });
    annotation.notes = sources_.notes();
    const std::vector<Error> problems = debug_info ? debug_info->problems() : std::vector<Error>{};
    for (const Error& problem : problems) annotation.notes.push_back(problem.message + "; " + problem.hint);
    if (!options_.source || !source_lines_.empty() || !problems.empty()) return;
    if (object_.kind() == symbols::ObjectKind::kJit)
      annotation.notes.emplace_back("no source lines: the jitdump has none for this function");
    else
      annotation.notes.push_back(fmt::format(
          "no source lines: found no DWARF for this function in {} or a debug file of it; build with -g, or install "
          "its debug package",
          object_.path()));
  }

 private:
  std::string relocated(std::string_view path) const {
    if (options_.source_prefix.empty() || !path.starts_with('/')) return std::string(path);
    for (size_t folder = 0; folder <= options_.stripped_folders && path.find('/') != std::string_view::npos; ++folder)
      take_until(path, '/');
    return fmt::format("{}/{}", options_.source_prefix, path);
  }

  // Starts a new run in the listing where the source line is not the last instruction's.
  void add_to_source_line(symbols::SourceLocation where, const Line& instruction, std::vector<Line>& listing) {
    const bool is_new_run = where.file != last_place_.file || where.line != last_place_.line;
    last_place_ = where;
    if (where.file.empty()) return;
    if (is_new_run) {
      Line source{.is_source = true,
                  .place = fmt::format("{}:{}", options_.full_paths ? where.file : base_name(where.file), where.line),
                  .address = instruction.address};
      if (std::optional<std::string> text = sources_.text({relocated(where.file), where.line})) {
        source.text = std::move(*text);
        found_any_source_ = true;
      }
      source_lines_.try_emplace({where.file, where.line}, source);
      run_start_ = listing.size();
      listing.push_back(std::move(source));
    }
    listing[run_start_].weight += instruction.weight;
    source_lines_[{where.file, where.line}].weight += instruction.weight;
  }

  Line describe(const Instruction& instruction) const {
    Line line{.place = fmt::format("{:x}", instruction.address), .address = instruction.address};
    if (options_.raw_bytes) line.text = fmt::format("{:<22} ", to_hex(instruction.bytes));
    if (instruction.mnemonic.empty()) {
      line.text += "(unknown) " + to_hex(instruction.bytes);
      return line;
    }
    if (instruction.operands.empty() && !instruction.target) {
      line.text += instruction.mnemonic;
      return line;
    }
    line.text += fmt::format("{:<7} {}", instruction.mnemonic, instruction.operands);
    if (!instruction.target) return line;
    const uint64_t target = *instruction.target;
    line.text += fmt::format("{:x}", target);
    if (target - start_ < symbol_.size) line.jump = target;
    if (object_.kind() == symbols::ObjectKind::kJit) return line;  // what is at the target depends on the time
    const symbols::Symbol* symbol = object_.symbols().find(target);
    if (symbol && symbol->address == target)
      line.text += fmt::format(" <{}>", name_of(*symbol));
    else if (symbol && !line.jump)
      line.text += fmt::format(" <{}+{:#x}>", name_of(*symbol), target - symbol->address);
    return line;
  }

  const symbols::Object& object_;
  const symbols::Symbol& symbol_;
  const uint64_t start_;
  const bool demangle_;
  const AnnotationOptions& options_;
  SourceFiles sources_;
  std::map<std::pair<std::string_view, uint32_t>, Line> source_lines_;  // each with the weight of all of its runs
  symbols::SourceLocation last_place_;
  size_t run_start_ = 0;  // where the last source line is in the listing
  bool found_any_source_ = false;
};

}  // namespace

Result<PercentType> PercentType::parse(std::string_view text) {
  const std::string_view scope = take_until(text, '-');
  if ((scope != "local" && scope != "global") || (text != "period" && text != "hits"))
    return fail("it is local-period, local-hits, global-period or global-hits");
  return PercentType{scope == "global", text == "hits"};
}

double Annotation::percent(const Line& line) const {
  const auto amount = [this](const profile::Totals& totals) {
    return static_cast<double>(percent_type.by_samples ? totals.samples : totals.period);
  };
  const double whole = amount(percent_type.is_global ? event_total : total);
  return whole > 0 ? 100 * amount(line.weight) / whole : 0;
}

std::string Annotation::figures() const {
  return fmt::format(" in {}: {} samples, {:.2f}% of {}", object, format_count(total.samples),
                     event_total.period ? 100.0 * total.period / event_total.period : 0, event);
}

Result<Annotation> annotate(const profile::Profile& profile, uint32_t event, const replay::Filter& threads,
                            const replay::Function& function, const AnnotationOptions& options) {
  const std::vector<Version> versions = versions_of(function, profile, event, threads);
  const Version& hottest = versions.front();
  const symbols::MachineCode code = SONDE_TRY(code_of(function, hottest.symbol));
  const std::vector<Instruction> instructions =
      SONDE_TRY(disassemble(code.machine, code.bytes, code.address, options.intel_syntax));

  Lister lister(*function.object, *hottest.symbol, code.address, profile, options);
  Annotation annotation{lister.name_of(*hottest.symbol),
                        options.full_paths ? function.object->path() : function.object->name(),
                        profile.events()[event].name};
  annotation.object_path = function.object->path();
  annotation.percent_type = options.percent_type;
  annotation.event_total = profile.totals()[event];
  annotation.total = hottest.total;
  lister.list(instructions, hottest.samples, annotation);
  uint64_t other_samples = 0;
  for (const Version& other : std::span(versions).subspan(1)) other_samples += other.total.samples;
  if (other_samples > 0)
    annotation.notes.push_back(
        fmt::format("this is the hottest code that the JIT made for it; {} more samples fell in the rest",
                    format_count(other_samples)));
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

#include "sonde/probe/image.h"

#include <sys/utsname.h>

#include <algorithm>
#include <filesystem>

#include "btf.h"
#include "sonde/base/kallsyms.h"
#include "sonde/base/text_input.h"
#include "sonde/base/workload.h"
#include "sonde/probe/function_pattern.h"
#include "sonde/symbols/build_id_cache.h"
#include "sonde/symbols/object_store.h"

namespace sonde::probe {
namespace {

// "libc" and "libc.so.6" both name /usr/lib/x86_64-linux-gnu/libc.so.6. A plain libc.so is a script for the linker.
std::optional<std::string> find_library(const std::string& name, const utsname& host) {
  const std::string by_machine = fmt::format("/usr/lib/{}-linux-gnu", host.machine);
  for (const std::string folder : {by_machine.c_str(), "/usr/lib64", "/usr/lib", "/usr/local/lib"}) {
    // A distribution has only some of these folders.
    for (const std::string& file : list_directory(folder).value_or({}))
      if (file.starts_with(name + ".so.") || (file == name && name.find(".so") != std::string::npos))
        return fmt::format("{}/{}", folder, file);
  }
  return std::nullopt;
}

utsname host_names() {
  utsname host{};
  ::uname(&host);  // which fails only for a bad pointer
  return host;
}

Result<std::string> full_path_of(const std::string& name) {
  std::string path = name;
  if (name.find('/') == std::string::npos && !path_exists(name)) {
    Result<std::string> command = find_program(name);
    const std::optional<std::string> found = command ? command.take() : find_library(name, host_names());
    if (!found) return fail("there is no file, command or library '{}'", name).with_hint("give its path");
    path = *found;
  }
  // Its links lead to files that have no other name here.
  if (path.starts_with("/proc/")) return path;
  std::error_code failure;
  std::string real = std::filesystem::canonical(path, failure).string();
  if (failure) return system_error(failure.value(), "cannot open {}", path);
  return real;
}

std::unique_ptr<symbols::ProgramFile> find_vmlinux(const std::string& build_id) {
  if (build_id.empty()) return nullptr;
  const std::string release = host_names().release;
  for (const std::string& path :
       {fmt::format("/usr/lib/debug/{}.debug", symbols::build_id_link(build_id)),
        "/usr/lib/debug/boot/vmlinux-" + release, fmt::format("/usr/lib/debug/lib/modules/{}/vmlinux", release),
        "/boot/vmlinux-" + release, fmt::format("/lib/modules/{}/build/vmlinux", release), std::string("vmlinux")}) {
    auto file = symbols::ProgramFile::open(path);
    if (file && symbols::same_build_id((*file)->elf().build_id(), build_id)) return file.take();
  }
  return nullptr;
}

}  // namespace

Result<std::unique_ptr<Image>> Image::open(ImageOptions options) {
  std::unique_ptr<Image> image(new Image(std::move(options)));
  SONDE_TRY(image->is_kernel() ? image->open_kernel() : image->open_program());
  std::ranges::stable_sort(image->symbols_, {}, &ImageSymbol::address);
  return image;
}

void Image::take_symbols_of_file() {
  for (const symbols::DefinedSymbol& symbol : file_->symbols()) symbols_.push_back({symbol});
}

Status Image::open_program() {
  const std::string path = options_.root.empty() ? SONDE_TRY(full_path_of(options_.program)) : options_.program;
  file_ = SONDE_TRY(symbols::ProgramFile::open(path, options_.root));
  path_ = options_.root + path;
  take_symbols_of_file();
  return {};
}

Status Image::open_kernel() {
  const std::string running = symbols::running_kernel_build_id();
  file_ = options_.vmlinux.empty() ? find_vmlinux(running) : SONDE_TRY(symbols::ProgramFile::open(options_.vmlinux));
  can_be_probed_ = !file_ || symbols::same_build_id(file_->elf().build_id(), running);
  if (file_) take_symbols_of_file();
  return can_be_probed_ ? read_kallsyms() : Status();
}

// Its symbols take the place of the file's, as they include the modules' and lack the code that was freed after boot.
Status Image::read_kallsyms() {
  const std::optional<KernelTextStart> start = read_kernel_text_start();
  if (!start)
    return fail("the kernel's addresses are hidden").with_hint("run as root, with kernel.kptr_restrict below 2");
  if (const ImageSymbol* linked = symbol_named(start->symbol)) slide_ = start->address - linked->address;
  symbols_.clear();
  kallsyms_ = SONDE_TRY(read_file(kKallsymsPath));
  bool is_init_code = false;
  for_each_kallsyms_entry(kallsyms_, [&](const KallsymsEntry& entry) {
    const std::string_view module = entry.module.empty() ? "" : entry.module.substr(1, entry.module.size() - 2);
    if (entry.name == "_sinittext" || entry.name == "_einittext") is_init_code = entry.name == "_sinittext";
    if ((!options_.module.empty() && module != options_.module) || entry.name.starts_with("__pfx_")) return;
    const bool is_code = std::string_view("tTwW").find(entry.type) != std::string_view::npos;
    symbols_.push_back({{{.address = entry.address - slide_, .name = entry.name}, is_code && !is_init_code}, module});
  });
  if (!symbols_.empty()) return {};
  return fail("no module '{}' is loaded", options_.module).with_hint("load it, and give its name as lsmod shows it");
}

std::string Image::name() const {
  if (!is_kernel()) return path_;
  return options_.module.empty() ? "the kernel" : "the module " + options_.module;
}

uint16_t Image::machine() const { return file_ ? file_->elf().machine() : host_machine(); }

const ImageSymbol* Image::symbol_named(std::string_view name) const {
  const ImageSymbol* found = nullptr;
  for (const ImageSymbol& symbol : symbols_) {
    if (!symbol.name.starts_with(name) || source_name(symbol.name) != name) continue;
    if (found && found->address != symbol.address) return nullptr;
    found = &symbol;
  }
  return found;
}

// Of aliases, the shortest name is usually the public one.
const ImageSymbol* Image::function_at(uint64_t address) const {
  const ImageSymbol* best = nullptr;
  for (auto symbol = std::ranges::upper_bound(symbols_, address, {}, &ImageSymbol::address);
       symbol != symbols_.begin();) {
    --symbol;
    if (best && symbol->address != best->address) break;
    if (symbol->is_function && (!best || symbol->name.size() <= best->name.size())) best = &*symbol;
    // kallsyms gives no sizes, so there a function ends at the next symbol.
    if (!best && !kallsyms_.empty() && (symbol == symbols_.begin() || symbol[-1].address != symbol->address)) break;
  }
  return best && (best->size == 0 || address - best->address < best->size) ? best : nullptr;
}

Result<Dwarf*> Image::dwarf() {
  Dwarf* const dwarf = file_ && options_.module.empty() ? SONDE_TRY(file_->dwarf()) : nullptr;
  if (dwarf) return dwarf;
  if (file_ && file_->refusal()) return Error(*file_->refusal()).within(name());
  if (!options_.module.empty())
    return fail("sonde does not read the DWARF of modules").with_hint("probe whole functions");
  if (is_kernel())
    return fail("the kernel's file has no debug information")
        .with_hint("install its debug package, or name its vmlinux with -k");
  return fail("{} has no debug information", path_)
      .with_hint("install its debug package, or build it with -g; arg1, arg2 and so on need none");
}

Result<std::shared_ptr<const KernelTypes>> Image::kernel_types(const std::string& module) {
  if (const auto known = types_.find(module); known != types_.end()) return known->second;
  const std::shared_ptr<const KernelTypes> base = module.empty() ? nullptr : SONDE_TRY(kernel_types(""));
  std::shared_ptr<const KernelTypes> types = SONDE_TRY(KernelTypes::load(module, base));
  types_.emplace(module, types);
  return types;
}

Result<std::vector<std::string>> Image::read_source(const std::string& path) const {
  std::string found = path;
  for (std::string_view tail = path; !options_.source.empty() && !tail.empty(); take_until(tail, '/')) {
    found = fmt::format("{}/{}", options_.source, tail);
    if (path_exists(found)) break;
  }
  Result<std::string> text = read_text_file(found);
  if (!text) return text.take_error().with_hint("give the folder of the sources with -s");
  std::vector<std::string> lines;
  TextLines reader(*text);
  for (std::string_view line; reader.next(line);) lines.emplace_back(line);
  return lines;
}

}  // namespace sonde::probe

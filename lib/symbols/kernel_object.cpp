#include "kernel_object.h"

#include <algorithm>

#include "file_object.h"
#include "file_search.h"
#include "sonde/base/text.h"

namespace sonde::symbols {

namespace {

Error another_kernel() {
  return {"the recording is of another kernel than the one running here",
          "give --kallsyms a copy of its /proc/kallsyms, or --vmlinux; or use 'sonde archive' where it was made"};
}

}  // namespace

void KernelImage::set_anchor(std::string_view symbol, uint64_t address, std::string build_id) {
  if (std::exchange(anchored_, true)) return;
  anchor_symbol_ = symbol;
  anchor_address_ = address;
  build_id_ = std::move(build_id);
  // Taken now, because the reader may add to the metadata while another thread loads.
  like_this_machine_ = recorded_on_a_machine_like_this(context_);
  release_unknown_ = context_.metadata.os_release.empty();
  kallsyms_.owned = context_.metadata.embedded_kallsyms;
}

void KernelImage::prefetch() {
  if (!prefetch_.valid()) prefetch_ = std::async(std::launch::async, [this] { symbols(); });
}

const SymbolTable& KernelImage::symbols() {
  std::call_once(loaded_, [this] {
    load();
    add_kallsyms(kallsyms_.text, "", symbols_);
    if (const auto shift = shift_into(symbols_)) kallsyms_.shift = *shift;
    symbols_.finish();
    // With neither a build id nor a release to go by, only the very same boot can be trusted to be the same kernel.
    if (kallsyms_.guessed && (kallsyms_.shift != 0 || anchor_address_ == 0)) {
      symbols_ = {};
      kallsyms_.text = {};
      kallsyms_.problem = another_kernel();
    }
    if (symbols_.empty() && !kallsyms_.text.empty())
      kallsyms_.problem = {"the kernel hides its symbols' addresses from this user (kernel.kptr_restrict)",
                           "report as root, or give --kallsyms a copy of /proc/kallsyms that root made"};
  });
  return symbols_;
}

const KernelImage::Kallsyms& KernelImage::kallsyms() {
  symbols();
  return kallsyms_;
}

void KernelImage::load() {
  const SearchOptions& options = context_.options;
  Kallsyms& found = kallsyms_;
  found.problem = {"kallsyms does not cover these addresses", ""};
  const auto read = [&](const std::string& path) {
    auto mapping = Mapping::of_file(path);
    if (mapping && mapping->size() > 0) {
      found.mapping = mapping.take();
      found.text = found.mapping.bytes();
    } else if (auto text = read_file(path)) {  // /proc gives no size
      found.text = found.owned = text.take();
    }
  };
  if (!options.kallsyms.empty()) return read(options.kallsyms);
  found.text = found.owned;
  if (!found.text.empty()) return;
  // A bundle keeps the symbols of a kernel without a build id under its root.
  const std::string bundled = options.this_machine ? "" : options.symfs + "/proc/kallsyms";
  const std::string cached = build_id_.empty() ? bundled : cached_path(options, build_id_, "kallsyms");
  const bool running = options.this_machine &&
                       (build_id_.empty() ? like_this_machine_ : same_build_id(build_id_, running_kernel_build_id()));
  // The cached copy is far quicker to read, but modules may have come and gone since it was made.
  if (!cached.empty()) read(cached);
  found.may_be_stale = running && !found.text.empty();
  found.guessed = running && build_id_.empty() && release_unknown_;
  if (running && found.text.empty()) read("/proc/kallsyms");
  if (found.text.empty()) found.problem = another_kernel();
}

std::string_view KernelImage::module_kallsyms() {
  if (!kallsyms().may_be_stale) return kallsyms_.text;
  std::call_once(reread_, [this] { current_text_ = read_file("/proc/kallsyms").value_or(""); });
  return current_text_;
}

std::optional<uint64_t> KernelImage::shift_into(const SymbolTable& table) const {
  const auto& all = table.symbols();
  const auto anchor = std::find_if(all.begin(), all.end(), [&](const Symbol& s) { return s.name == anchor_symbol_; });
  if (anchor == all.end() || anchor_address_ == 0) return std::nullopt;
  return anchor->address - anchor_address_;
}

KernelObject::KernelObject(KernelImage& image, const perfdata::MapRecord& map, std::string path,
                           const std::string& name, std::string build_id)
    : Object(name.starts_with("[kernel.") ? ObjectKind::kKernel : ObjectKind::kModule, std::move(path), name,
             std::move(build_id)),
      image_(image),
      start_(map.start),
      end_(map.start + map.length) {}

ElfFile* KernelObject::elf() {
  if (vmlinux_) return vmlinux_->get();
  vmlinux_.emplace();
  const auto& [options, metadata] = image_.context();
  if (kind() != ObjectKind::kKernel || options.vmlinux.empty()) return nullptr;
  auto file = ElfFile::open(options.vmlinux);
  if (file && (build_id().empty() || same_build_id((*file)->build_id(), build_id())))
    vmlinux_ = file.take();
  else
    vmlinux_refused_ = true;
  return vmlinux_->get();
}

bool KernelObject::uses_kallsyms() {
  return kind() == ObjectKind::kKernel && !elf() && !image_.context().metadata.embedded_objects.contains(path());
}

const SymbolTable& KernelObject::symbols() {
  if (!uses_kallsyms()) return Object::symbols();
  if (!shift_) {
    problem_ = image_.kallsyms().problem;
    if (vmlinux_refused_)
      problem_ = {"the file given with --vmlinux is not the recorded kernel",
                  "its build id must be " + to_hex(build_id())};
    shift_ = image_.kallsyms().shift;
  }
  return image_.symbols();
}

std::optional<uint64_t> KernelObject::address_of(uint64_t offset) {
  symbols();
  return offset + shift_.value_or(0);
}

void KernelObject::load_symbols(SymbolTable& table) {
  const auto& embedded = image_.context().metadata.embedded_objects;
  problem_ = {"its symbols do not cover these addresses", ""};
  if (ElfFile* vmlinux = elf()) {
    add_elf_symbols(*vmlinux, false, table);
    shift_ = image_.shift_into(table);
  } else if (const auto stored = embedded.find(path()); stored != embedded.end()) {
    for (const auto& symbol : stored->second.symbols) table.add({symbol.address, symbol.size, symbol.name});
  } else {
    load_module_symbols(table);
  }
}

// A module is loaded somewhere new each time, so its symbols hold only where they lie in the recorded range.
void KernelObject::load_module_symbols(SymbolTable& table) {
  const KernelImage::Kallsyms& kallsyms = image_.kallsyms();
  SymbolTable listed;
  add_kallsyms(image_.module_kallsyms(), name(), listed);
  const std::string running = kallsyms.may_be_stale ? running_module_build_id(name()) : "";
  const bool rebuilt = !running.empty() && !build_id().empty() && !same_build_id(running, build_id());
  uint64_t lowest = UINT64_MAX;
  for (const Symbol& symbol : listed.symbols())
    if (symbol.address >= start_ && symbol.address < end_) lowest = std::min(lowest, symbol.address);
  constexpr uint64_t kMostPadding = 256;
  if (!rebuilt && lowest - start_ <= kMostPadding) {
    for (const Symbol& symbol : listed.symbols()) table.add(symbol);
    table.add_boundary(end_);
  } else if (image_.symbols().empty()) {
    problem_ = kallsyms.problem;
  } else {
    problem_ = {"the module has been unloaded or moved since the recording",
                "give --kallsyms a copy of /proc/kallsyms from the time of the recording"};
  }
}

std::vector<SourceFile> KernelObject::source_files() {
  if (image_.symbols().empty()) return {};
  return {{"kallsyms", "/proc/kallsyms", image_.build_id(), image_.module_kallsyms()}};
}

}  // namespace sonde::symbols

#include "kernel_object.h"

#include "sonde/base/kallsyms.h"
#include "sonde/base/text.h"

namespace sonde::symbols {
namespace {

Error not_covered() { return fail("its symbols do not cover these addresses"); }

void add_embedded_symbols(const perfdata::EmbeddedObject& embedded, SymbolIndex& index) {
  for (const auto& symbol : embedded.symbols) index.add({symbol.address, symbol.size, symbol.name});
}

std::vector<SourceFile> kallsyms_as_source(const KernelImage& image) {
  if (image.kallsyms().symbols->empty()) return {};
  return {{"kallsyms", kKallsymsPath, image.build_id(), image.text_with_modules()}};
}

}  // namespace

KernelObject::KernelObject(std::shared_ptr<const KernelImage> image, SearchContext context, std::string path,
                           std::string name, std::string build_id)
    : Object(ObjectKind::kKernel, std::move(path), std::move(name), std::move(build_id)),
      image_(std::move(image)),
      context_(std::move(context)) {}

const ElfFile* KernelObject::elf() const {
  const auto open = [this]() -> std::unique_ptr<ElfFile> {
    const std::string& path = context_.options->vmlinux;
    if (path.empty()) return nullptr;
    auto file = ElfFile::open(path);
    // load_names() says that it was refused.
    if (!file || !(build_id().empty() || same_build_id((*file)->build_id(), build_id()))) return nullptr;
    return file.take();
  };
  return vmlinux_.get(open).get();
}

KernelObject::KernelNames KernelObject::load_names() const {
  const ElfFile* vmlinux = elf();
  if (!vmlinux && !context_.embedded) {
    const KernelImage::Kallsyms& kallsyms = image_->kallsyms();
    KernelNames names{kallsyms.symbols.get(), kallsyms.shift, kallsyms.problem};
    if (!context_.options->vmlinux.empty())
      names.problem = {"the file given with --vmlinux is not the recorded kernel",
                       "its build id must be " + to_hex(build_id())};
    return names;
  }
  auto own = std::make_unique<SymbolIndex>();
  uint64_t shift = 0;
  if (vmlinux) {
    add_elf_symbols(*vmlinux, /*dynamic=*/false, *own);
    shift = image_->shift_into(*own);
  } else {
    add_embedded_symbols(*context_.embedded, *own);
  }
  own->finish();
  const SymbolIndex* symbols = own.get();
  return {symbols, shift, not_covered(), std::move(own)};
}

const KernelObject::KernelNames& KernelObject::names() const {
  return names_.get([this] { return load_names(); });
}

std::vector<SourceFile> KernelObject::source_files() const { return kallsyms_as_source(*image_); }

ModuleObject::ModuleObject(std::shared_ptr<const KernelImage> image, SearchContext context,
                           const perfdata::MapRecord& map, const std::string& path, std::string build_id)
    : Object(ObjectKind::kModule, path, module_name(path), std::move(build_id)),
      image_(std::move(image)),
      context_(std::move(context)),
      start_(map.start),
      end_(map.start + map.length) {}

// A module is loaded somewhere new each time, so its symbols hold only if they start where its recorded range does.
bool ModuleObject::is_where_it_was() const {
  constexpr uint64_t kMostPadding = 256;
  bool starts_there = false;
  for_each_kallsyms_entry(image_->lines_of_module(name()), name(), [&](const KallsymsEntry& entry) {
    if (entry.address - start_ <= kMostPadding && entry.address < end_) starts_there = true;
  });
  return starts_there;
}

bool ModuleObject::is_rebuilt() const {
  if (!image_->kallsyms().may_be_stale || build_id().empty()) return false;
  const std::string running = running_module_build_id(name());
  return !running.empty() && !same_build_id(running, build_id());
}

Error ModuleObject::load_symbols(SymbolIndex& index) const {
  if (context_.embedded) {
    add_embedded_symbols(*context_.embedded, index);
    return not_covered();
  }
  if (is_where_it_was() && !is_rebuilt()) {
    add_kallsyms(image_->lines_of_module(name()), name(), index);
    index.add_boundary(end_);
    return not_covered();
  }
  if (image_->kallsyms().symbols->empty()) return image_->kallsyms().problem;
  return {"the module has been unloaded or moved since the recording",
          "give --kallsyms a copy of /proc/kallsyms from the time of the recording"};
}

std::vector<SourceFile> ModuleObject::source_files() const { return kallsyms_as_source(*image_); }

}  // namespace sonde::symbols

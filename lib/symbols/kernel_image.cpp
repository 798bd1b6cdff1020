#include "kernel_image.h"

#include "file_search.h"
#include "sonde/base/compression.h"
#include "sonde/base/kallsyms.h"
#include "sonde/base/pages.h"
#include "sonde/base/text_input.h"

namespace sonde::symbols {
namespace {

Error another_kernel() {
  return {"the recording is of another kernel than the one running here",
          "give --kallsyms a copy of its /proc/kallsyms, or --vmlinux; or use 'sonde archive' where it was made"};
}

Status read_kallsyms(const std::string& path, KernelImage::Kallsyms& found) {
  if (auto mapping = Mapping::of_file(path); mapping && mapping->size() > 0 && !codec_of(mapping->bytes())) {
    found.mapping = mapping.take();
    found.text = found.mapping.bytes();
    return {};
  }
  found.owned = SONDE_TRY(unpacked(SONDE_TRY(read_file(path)), path));  // /proc gives no size
  found.text = found.owned;
  return {};
}

}  // namespace

void KernelImage::describe(Recorded recorded) {
  recorded_.get([&] { return std::move(recorded); });
}

const KernelImage::Recorded& KernelImage::recorded() const {
  return recorded_.get([] { return Recorded{}; });
}

void KernelImage::prefetch() {
  // Without a thread, the first to need them reads them.
  if (!prefetch_.joinable()) prefetch_ = start_thread([this] { kallsyms(); });
}

void KernelImage::find_text(Kallsyms& found) const {
  const Recorded& kernel = recorded();
  if (!options_->kallsyms.empty()) {
    if (Status read = read_kallsyms(options_->kallsyms, found); !read) found.problem = read.take_error();
    return;
  }
  found.text = kernel.embedded_kallsyms;
  if (!found.text.empty()) return;

  // A bundle keeps the symbols of a kernel without a build id under its root.
  const std::string bundled = options_->this_machine ? "" : options_->symfs + kKallsymsPath;
  const std::string copy = kernel.build_id.empty() ? bundled : cached_path(*options_, kernel.build_id, "kallsyms");
  const bool running =
      options_->this_machine &&
      (kernel.build_id.empty() ? kernel.like_this_machine : same_build_id(kernel.build_id, running_kernel_build_id()));
  // A copy is far quicker to read, but modules may have come and gone since it was made.
  if (!copy.empty() && read_kallsyms(copy, found) && !found.text.empty()) {
    found.may_be_stale = running;
  } else if (!running) {
    found.problem = another_kernel();
  } else if (Status read = read_kallsyms(kKallsymsPath, found); !read) {
    found.problem = read.take_error().with_hint("give --kallsyms a copy of it, or --vmlinux");
  } else {
    found.guessed = kernel.build_id.empty() && kernel.release_unknown;
  }
}

std::unique_ptr<KernelImage::Kallsyms> KernelImage::load() const {
  auto found = std::make_unique<Kallsyms>();
  found->problem = fail("kallsyms does not cover these addresses");
  find_text(*found);
  add_kallsyms(found->text, "", *found->symbols);
  found->shift = shift_into(*found->symbols);
  // With neither a build id nor a release to go by, only the very same boot can be trusted to be the same kernel.
  if (found->guessed && (found->shift != 0 || recorded().anchor_address == 0)) {
    found = std::make_unique<Kallsyms>();
    found->problem = another_kernel();
  }
  found->symbols->finish();
  drop_pages(found->mapping);  // megabytes, of which only the names that are hit are read again
  if (found->symbols->empty() && !found->text.empty())
    found->problem = {"the kernel hides its symbols' addresses from this user (kernel.kptr_restrict)",
                      "report as root, or give --kallsyms a copy of /proc/kallsyms that root made"};
  return found;
}

const KernelImage::Kallsyms& KernelImage::kallsyms() const {
  return *kallsyms_.get([this] { return load(); });
}

std::string_view KernelImage::text_with_modules() const {
  if (!kallsyms().may_be_stale) return kallsyms().text;
  // If it cannot be read, the modules go without names, since the copy's could be wrong.
  return current_text_.get([] { return read_file(kKallsymsPath).value_or(""); });
}

std::string_view KernelImage::lines_of_module(std::string_view name) const {
  const auto& modules = modules_.get([this] { return kallsyms_by_module(text_with_modules()); });
  const auto found = modules.find(name);
  return found == modules.end() ? "" : found->second;
}

uint64_t KernelImage::shift_into(const SymbolIndex& index) const {
  const Recorded& kernel = recorded();
  if (kernel.anchor_address == 0 || kernel.anchor_symbol.empty()) return 0;
  const std::optional<uint64_t> anchor = index.address_named(kernel.anchor_symbol);
  return anchor ? *anchor - kernel.anchor_address : 0;
}

}  // namespace sonde::symbols

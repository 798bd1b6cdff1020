// What is probed: a program, a library or the kernel. Addresses are those that it was linked for.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "sonde/symbols/program_file.h"

namespace sonde::probe {

class KernelTypes;

struct ImageOptions {
  std::string program;  // a path, a command or a library's name; empty for the kernel
  std::string root;     // what stands for "/", for a program in another mount namespace
  std::string vmlinux;
  std::string module;  // the only one to look in
  std::string source;  // the folder of its sources, where they have moved since the build
};

struct ImageSymbol : symbols::DefinedSymbol {
  std::string_view module;
};

class Image {
 public:
  static Result<std::unique_ptr<Image>> open(ImageOptions options);

  bool is_kernel() const { return options_.program.empty(); }
  // False for a vmlinux of another kernel.
  bool can_be_probed() const { return can_be_probed_; }
  // The program's, in full; empty for the kernel.
  const std::string& path() const { return path_; }
  // For messages.
  std::string name() const;
  uint16_t machine() const;
  // Go has a calling convention of its own, and moves stacks.
  bool is_written_in_go() const { return file_ && !file_->elf().section(".note.go.buildid").empty(); }
  // Null for a kernel without a vmlinux.
  const symbols::ProgramFile* file() const { return file_.get(); }

  // By address.
  const std::vector<ImageSymbol>& symbols() const { return symbols_; }
  // Null where there is none, or several.
  const ImageSymbol* symbol_named(std::string_view name) const;
  // Null where there is none.
  const ImageSymbol* function_at(uint64_t address) const;
  // How far the running kernel is from where it was linked.
  uint64_t slide() const { return slide_; }

  // Fails, saying how to get it, where there is none.
  Result<Dwarf*> dwarf();
  // Whether there is a file with some, readable or not.
  bool should_have_dwarf() const {
    return file_ && options_.module.empty() && (file_->refusal() || file_->debug_file().has_dwarf());
  }
  // `module` may be empty.
  Result<std::shared_ptr<const KernelTypes>> kernel_types(const std::string& module);
  // The lines of a source file that DWARF names.
  Result<std::vector<std::string>> read_source(const std::string& path) const;

 private:
  explicit Image(ImageOptions options) : options_(std::move(options)) {}
  Status open_program();
  Status open_kernel();
  Status read_kallsyms();
  void take_symbols_of_file();

  ImageOptions options_;
  std::string path_;
  std::unique_ptr<symbols::ProgramFile> file_;
  std::string kallsyms_;
  std::vector<ImageSymbol> symbols_;
  uint64_t slide_ = 0;
  bool can_be_probed_ = true;
  std::map<std::string, std::shared_ptr<const KernelTypes>> types_;  // by module
};

}  // namespace sonde::probe

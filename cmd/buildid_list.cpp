#include "sonde/base/escape.h"
#include "sonde/replay/build_ids.h"
#include "sonde/symbols/elf_file.h"
#include "sonde/symbols/object_store.h"
#include "support/command.h"
#include "support/input.h"

namespace sonde::cmd {
namespace {

class BuildIdList : public Command {
 public:
  void declare(OptionTable& options) override {
    input_.declare_path(options, "a recording, or an ELF file");
    options.flag({'H', "with-hits", "", "only the objects that are in a sample or a stack"}, only_sampled_);
    options.flag({'k', "kernel", "", "print the running kernel's build id"}, of_kernel_);
    options.lacks("-m --kernel-maps");
  }

  Result<int> run(Invocation& invocation) override {
    SONDE_TRY(invocation.refuse_operands());
    Console& console = invocation.console;
    if (of_kernel_) return print_one(symbols::running_kernel_build_id(), "the running kernel", console);
    const std::string path = SONDE_TRY(sole_input(input_.paths, console));
    if (const auto file = symbols::ElfFile::open(path)) return print_one((*file)->build_id(), path, console);
    const auto recording = SONDE_TRY(input_.open(path));
    for (const perfdata::BuildId& entry : SONDE_TRY(replay::build_ids_of(*recording, only_sampled_)))
      console.out().print("{:<40} {}\n", to_hex(entry.id), printable(entry.path));
    replay::print_notices(console, recording->reader().notices());
    return 0;
  }

 private:
  static Result<int> print_one(const std::string& id, std::string_view whose, Console& console) {
    if (id.empty()) return fail("{} has no build id", whose).with_hint("a linker adds one with --build-id");
    console.out().print("{}\n", to_hex(id));
    return 0;
  }

  InputOptions input_;
  bool only_sampled_ = false, of_kernel_ = false;
};

}  // namespace

CommandInfo buildid_list_command() {
  return {"buildid-list", "List the build ids of a recording's objects", "[-i FILE] [OPTIONS]", create<BuildIdList>};
}

}  // namespace sonde::cmd

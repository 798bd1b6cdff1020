#include "sonde/record/inject.h"

#include "sonde/base/output_name.h"
#include "sonde/perfdata/writer.h"
#include "support/command.h"
#include "support/input.h"

namespace sonde::cmd {
namespace {

class Inject : public Command {
 public:
  void declare(OptionTable& options) override {
    options.text({'i', "input", "FILE", "the recording to read (default: standard input)"}, input_);
    options.text({'o', "output", "FILE", "the file to write (default: standard output)"}, output_);
    options.flag({'b', "build-ids", "", "list the build ids of the sampled objects"}, inject_.lists_sampled);
    options.flag({0, "buildid-all", "", "list those of all mapped objects"}, inject_.lists_all);
    options.flag({0, "mmap2-buildid-all", "", "put a build id in each map record"}, inject_.identifies_maps);
    options.flag({'B', "mmap2-buildids", "", "the same"}, inject_.identifies_maps);
    options.value({0, "known-build-ids", "'ID PATH,...'", "take these ids for these paths"},
                  [this](std::string_view text) { return record::parse_known_build_ids(text, inject_); });
    options.repeatable();
    options.flag({'j', "jit", "", "give each function of a jitdump an ELF file and a map record"},
                 inject_.maps_jit_code);
    options.needless({'f', "force", "", "for perf's sake; sonde reads any file that it may"});
    options.needless({0, "ignore-vmlinux", "", "look for no vmlinux (sonde never does)"});
    options.lacks(
        "-k --vmlinux -s --sched-stat --guest-data --guestmount --itrace --kallsyms --strip --vm-time-correlation");
  }

  Result<int> run(Invocation& invocation) override {
    SONDE_TRY(invocation.refuse_operands());
    Console& console = invocation.console;
    SONDE_TRY(check_extension(output_, "a recording", ".data"));
    SONDE_TRY(refuse_to_overwrite(input_, output_));
    const auto recording = SONDE_TRY(InputOptions().open(input_));
    ReplacedFile file =
        SONDE_TRY(ReplacedFile::open(output_, ReplacedFile::Previous::kKeepAsOld, perfdata::kRecordingMode));
    const uint64_t samples = SONDE_TRY(record::inject(recording->reader(), file, inject_, console));
    SONDE_TRY(file.finish(console));
    replay::print_notices(console, recording->reader().notices());
    if (!is_stream(output_)) console.note(fmt::format("wrote {} samples to {}", format_count(samples), file.path()));
    return 0;
  }

 private:
  std::string input_ = "-", output_ = "-";
  record::InjectOptions inject_;
};

}  // namespace

CommandInfo inject_command() {
  return {"inject", "Copy a recording, with the build ids or JIT code that other readers need",
          "[-i IN] [-o OUT] [OPTIONS]", create<Inject>};
}

}  // namespace sonde::cmd

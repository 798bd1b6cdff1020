#include "sonde/perfdata/repair.h"

#include "sonde/base/output_name.h"
#include "sonde/perfdata/writer.h"
#include "support/command.h"
#include "support/input.h"

namespace sonde::cmd {
namespace {

class Repair : public Command {
 public:
  void declare(OptionTable& options) override {
    input_.declare_path(options);
    options.text({'o', "output", "FILE", "the file to write; - is standard output"}, output_);
  }

  Result<int> run(Invocation& invocation) override {
    SONDE_TRY(invocation.refuse_operands());
    if (output_.empty()) return usage_error("no output file is named").with_hint("add -o FILE");
    SONDE_TRY(check_extension(output_, "a recording", ".data"));
    const std::string input = SONDE_TRY(sole_input(input_.paths, invocation.console));
    SONDE_TRY(refuse_to_overwrite(input, output_));
    const auto recording = SONDE_TRY(input_.open(input));
    ReplacedFile file =
        SONDE_TRY(ReplacedFile::open(output_, ReplacedFile::Previous::kOverwrite, perfdata::kRecordingMode));
    const uint64_t samples = SONDE_TRY(perfdata::rewrite_recording(recording->reader(), file));
    SONDE_TRY(file.finish(invocation.console));
    for (const Notice& notice : recording->reader().notices()) invocation.console.note(notice.message);
    const auto& counts = recording->reader().facts().record_counts;
    if (const auto read = counts.find(PERF_RECORD_SAMPLE); read != counts.end() && read->second > samples)
      invocation.console.warn(fmt::format("left out {} malformed samples", format_count(read->second - samples)));
    if (!recording->metadata().embedded_objects.empty())
      invocation.console.warn("the symbols that simpleperf stored are left out", "keep the original for them");
    invocation.console.note(fmt::format("wrote {} samples to {}", format_count(samples), file.path()));
    return 0;
  }

 private:
  InputOptions input_;
  std::string output_;
};

}  // namespace

CommandInfo repair_command() {
  return {"repair", "Turn a cut, killed or foreign recording into a file that perf reads", "-i IN -o OUT",
          create<Repair>};
}

}  // namespace sonde::cmd

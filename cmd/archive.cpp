#include <sys/stat.h>

#include "sonde/base/output_name.h"
#include "sonde/base/replaced_file.h"
#include "sonde/replay/bundle.h"
#include "support/command.h"
#include "support/input.h"

namespace sonde::cmd {
namespace {

std::optional<Codec> codec_for_bundle(std::string_view path) {
  const std::string name = lower_case(path);
  if (name.ends_with(".tar")) return std::nullopt;
  return name.ends_with(".gz") || name.ends_with(".tgz") ? Codec::kGzip : Codec::kZstd;
}

class Archive : public Command {
 public:
  void declare(OptionTable& options) override {
    input_.declare_path(options);
    options.text({'o', "output", "FILE", "the bundle to write (default: the input's name with .tar.zst)"}, output_);
    input_.declare_symbols(options);
    options.allow_options_after_operands();
  }

  Result<int> run(Invocation& invocation) override {
    if (input_.paths.empty()) std::swap(input_.paths, invocation.operands);
    SONDE_TRY(invocation.refuse_operands());
    const std::string path = SONDE_TRY(sole_input(input_.paths, invocation.console));
    if (path == "-")
      return usage_error("only a file can be bundled, not a pipe").with_hint("save it, and name it with -i");
    if (output_.empty()) output_ = path + ".tar.zst";
    SONDE_TRY(check_extension(output_, "a tar archive", ".tar.zst .tar .zst .gz .tgz"));
    SONDE_TRY(refuse_to_overwrite(path, output_));
    const Input file = SONDE_TRY(open_input(path));
    if (file.modified_at == 0) return usage_error("only a file can be bundled, not a pipe").with_hint("save it first");
    if (file.kind == InputKind::kBundle) return fail("{} is a bundle already", path);

    ReplacedFile bundle = SONDE_TRY(ReplacedFile::open(output_, ReplacedFile::Previous::kOverwrite, S_IRUSR | S_IWUSR));
    input_.inlined = false;
    const auto recording = SONDE_TRY(input_.open(path));
    // Reading the debug information is what finds the other files that it is in.
    const profile::ProfileOptions keep{.threads = false,
                                       .debug_info = profile::ProfileOptions::Reading::kLinesAndCalls};
    const profile::Profile profile = SONDE_TRY(input_.load(*recording, keep));
    const std::vector<replay::BundleMember> members = replay::bundle_members(profile.frames());
    const auto write = [&](Output& out) {
      return replay::write_bundle(file.bytes, members, out, codec_for_bundle(output_));
    };
    SONDE_TRY(bundle.fill(write, invocation.console));
    replay::print_notices(invocation.console, profile.notices());
    invocation.console.note(fmt::format("wrote {} with {} files of symbols; read it with 'sonde report -i {}'",
                                        bundle.path(), members.size(), bundle.path()));
    return 0;
  }

 private:
  InputOptions input_;
  std::string output_;
};

}  // namespace

CommandInfo archive_command() {
  return {"archive", "Bundle a recording with the files that its report needs", "[-i FILE] [-o BUNDLE]",
          create<Archive>};
}

}  // namespace sonde::cmd

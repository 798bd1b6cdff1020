#include "support/command.h"

namespace sonde::cmd {
namespace {

// The perf whose options and output sonde follows.
constexpr std::string_view kPerfsVersion = "6.12";

#ifdef SONDE_STATIC
constexpr bool kLoadsLibraries = false;
#else
constexpr bool kLoadsLibraries = true;
#endif

struct BuildOption {
  std::string_view name, macro;  // both perf's, for its scripts look for either
  bool is_on;
};

constexpr BuildOption kBuildOptions[] = {{"dwarf", "HAVE_DWARF_SUPPORT", true},
                                         {"libbfd", "HAVE_LIBBFD_SUPPORT", false},
                                         {"debuginfod", "HAVE_DEBUGINFOD_SUPPORT", kLoadsLibraries},
                                         {"libelf", "HAVE_LIBELF_SUPPORT", true},
                                         {"libperl", "HAVE_LIBPERL_SUPPORT", false},
                                         {"libpython", "HAVE_LIBPYTHON_SUPPORT", kLoadsLibraries},
                                         {"libdw-dwarf-unwind", "HAVE_DWARF_SUPPORT", true},
                                         {"libcapstone", "HAVE_LIBCAPSTONE_SUPPORT", true},
                                         {"zlib", "HAVE_ZLIB_SUPPORT", true},
                                         {"lzma", "HAVE_LZMA_SUPPORT", true},
                                         {"get_cpuid", "HAVE_AUXTRACE_SUPPORT", false},
                                         {"bpf", "HAVE_LIBBPF_SUPPORT", true},
                                         {"aio", "HAVE_AIO_SUPPORT", true},
                                         {"zstd", "HAVE_ZSTD_SUPPORT", true},
                                         {"libpfm4", "HAVE_LIBPFM", true},
                                         {"libtraceevent", "HAVE_LIBTRACEEVENT", true},
                                         {"bpf_skeletons", "HAVE_BPF_SKEL", true}};

class Version : public Command {
 public:
  void declare(OptionTable& options) override {
    options.flag({0, "build-options", "", "also say which of perf's optional parts this build stands in for"},
                 lists_options_);
  }

  Result<int> run(Invocation& invocation) override {
    SONDE_TRY(invocation.refuse_operands());
    Output& out = invocation.console.out();
    if (invocation.console.as_perf)
      out.print("perf version {}.sonde-{}\n", kPerfsVersion, version());
    else
      out.print("sonde version {}\n", version());
    if (!lists_options_) return 0;
    for (const BuildOption& option : kBuildOptions)
      out.print("{:>22}: [ {:<3} ]  # {}\n", option.name, option.is_on ? "on" : "OFF", option.macro);
    return 0;
  }

 private:
  bool lists_options_ = false;
};

}  // namespace

CommandInfo version_command() { return {"version", "Print the version", "[OPTIONS]", create<Version>}; }

}  // namespace sonde::cmd

#include "others.h"

#include "sonde/base/text.h"

namespace sonde::runtimes::others {
namespace {

struct Known {
  std::string_view files;  // patterns
  std::string_view name, remedy;
};

constexpr Known kKnown[] = {
    {"libruby.so* libruby-[0-9]* ruby ruby[0-9]*", "Ruby", "rbspy is a profiler that names them"},
    {"libphp*.so* php php[0-9]* php-fpm* php-cgi*", "PHP", "phpspy is a profiler that names them"},
    {"libperl.so* perl perl5*", "Perl", "Devel::NYTProf is a profiler that names them"},
    {"libpypy*.so", "PyPy", "vmprof is a profiler that names them"},
    {"libluajit*.so* luajit*", "LuaJIT", "its module jit.p is a profiler that names them"},
    {"libj9vm*.so", "OpenJ9", "run the program on HotSpot 17 or 21"},
    {"libcoreclr.so", ".NET", "sonde reads the perf map that it writes with DOTNET_PerfMapEnabled=1"},
    {"beam.smp", "Erlang", "sonde reads the perf map that it writes with ERL_FLAGS='+JPperf map'"},
};

class UnnamedProcess final : public Process {
 public:
  explicit UnnamedProcess(Advice::Samples& samples) : samples_(samples) {}

  void name(const Stack& stack, Edits& /*edits*/) override {
    if (has_own_frame(stack)) ++samples_;
  }
  std::unique_ptr<Process> fork(int32_t /*child*/) const override { return std::make_unique<UnnamedProcess>(samples_); }

 private:
  Advice::Samples& samples_;
};

class OtherRuntimes final : public Runtime {
 public:
  explicit OtherRuntimes(Host& host) : host_(host) {}

  Attach recognise(const symbols::Object& file) override {
    for (const Known& known : kKnown) {
      for (const std::string_view pattern : split(known.files, ' ')) {
        if (!glob_match(pattern, file.name())) continue;
        Advice::Samples& samples = host_.advice.if_sampled(
            {fmt::format("{} is not a runtime that sonde can read, so its program's own functions are not shown",
                         known.name),
             std::string(known.remedy)});
        return [&samples](const MappedFile&) { return std::make_unique<UnnamedProcess>(samples); };
      }
    }
    return {};
  }

 private:
  Host& host_;
};

}  // namespace

std::unique_ptr<Runtime> make_runtime(Host& host) { return std::make_unique<OtherRuntimes>(host); }

}  // namespace sonde::runtimes::others

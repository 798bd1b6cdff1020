#include "others.h"

#include "../perf_map.h"
#include "sonde/base/text.h"

namespace sonde::runtimes::others {
namespace {

struct Known {
  std::string_view files;  // patterns
  std::string_view name, remedy;
  bool can_write_map = false;
};

constexpr Known kKnown[] = {
    {"libruby.so* libruby-[0-9]* ruby ruby[0-9]*", "Ruby", "rbspy is a profiler that names them"},
    {"libphp*.so* php php[0-9]* php-fpm* php-cgi*", "PHP", "phpspy is a profiler that names them"},
    {"libperl.so* perl perl5*", "Perl", "Devel::NYTProf is a profiler that names them"},
    {"libpypy*.so", "PyPy", "vmprof is a profiler that names them"},
    {"libluajit*.so* luajit*", "LuaJIT", "its module jit.p is a profiler that names them"},
    {"libj9vm*.so", "OpenJ9", "run the program on HotSpot 17 or 21"},
    {"libcoreclr.so", ".NET", "sonde reads the perf map that it writes with DOTNET_PerfMapEnabled=1", true},
    {"beam.smp", "Erlang", "sonde reads the perf map that it writes with ERL_FLAGS='+JPperf map'", true},
};

// One that writes a perf map is named by whoever reads the recording.
class UnnamedProcess final : public Process {
 public:
  UnnamedProcess(Advice::Samples& samples, std::unique_ptr<PerfMap> map) : samples_(samples), map_(std::move(map)) {}

  void end_round() override {
    if (map_ && !map_->is_open()) map_->refresh();
  }
  void name(const Stack& stack, Edits& /*edits*/) override {
    if (!has_own_frame(stack)) return;
    if (!map_)
      ++samples_;
    else if (!map_->is_open())
      map_->count_unlisted();
  }
  std::unique_ptr<Process> fork(int32_t /*child*/) const override {
    return map_ ? nullptr : std::make_unique<UnnamedProcess>(samples_, nullptr);
  }

 private:
  Advice::Samples& samples_;
  std::unique_ptr<PerfMap> map_;  // null where it can have none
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
        return [this, &samples, &known](const MappedFile& mapped) {
          auto map = known.can_write_map ? std::make_unique<PerfMap>(mapped.map.pid, false, host_.started_at, samples)
                                         : nullptr;
          return std::make_unique<UnnamedProcess>(samples, std::move(map));
        };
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

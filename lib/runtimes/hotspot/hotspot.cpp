#include "hotspot.h"

#include <elf.h>

#include "../files.h"
#include "sonde/base/progress.h"
#include "sonde/base/text.h"
#include "walker.h"

namespace sonde::runtimes::hotspot {
namespace {

constexpr const char* kOtherJvmRemedy =
    "start it with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit -XX:+PreserveFramePointer, which names its "
    "compiled methods once it has exited";
constexpr uint32_t kFirstWithPerfMap = 17;

bool is_supported(uint32_t major_version) {
  constexpr uint32_t kVersions[] = {17, 21};
  return std::ranges::find(kVersions, major_version) != std::end(kVersions);
}

class JvmProcess final : public Process {
 public:
  JvmProcess(Host& host, int32_t pid, Exports exports, bool is_x86)
      : host_(host), memory_(pid), exports_(std::move(exports)), is_x86_(is_x86) {}

  bool steps() const override { return true; }
  bool reads_late() const override { return !unread_ && monotonic_nanos() - sampled_at_ < kNanosPerSecond; }

  void end_round() override {
    open_if_due();  // so that it is ready even if the process is gone by the time that its first sample is named
    if (walker_) walker_->begin_round();
  }

  unwind::RuntimeStepper* begin_stack() override {
    sampled_at_ = monotonic_nanos();
    open_if_due();
    if (walker_) walker_->begin_stack();
    return walker_.get();
  }

  void name(const Stack& stack, Edits& edits) override {
    if (unread_) ++*unread_;
    if (!walker_) return;
    if (const std::optional<size_t> innermost = walker_->name(stack.addresses, edits))
      mark_own_frames(stack, *innermost, edits);
  }

 private:
  // Its tables and its code cache are made while it starts.
  void open_if_due() {
    constexpr uint64_t kLongestWait = kNanosPerSecond;
    if (walker_ || unread_ || monotonic_nanos() < next_try_at_) return;
    const Status opened = try_to_open();
    if (!opened)
      unread_ =
          &host_.advice.if_sampled({"Java methods have no names: " + opened.error().message, opened.error().hint});
    next_try_at_ = monotonic_nanos() + wait_;
    wait_ = std::min(wait_ + wait_ / 4, kLongestWait);
  }

  // It is no failure to be too early.
  Status try_to_open() {
    if (memory_.is_forbidden(exports_.begin()->second))
      return fail("sonde may not read the JVM's memory").with_hint("record as root, or have sonde start the JVM");
    if (!call_stub_return_) {
      const Tables early = read_tables(memory_, exports_);
      if (const auto found = early.find(kCallStubReturn); found != early.end()) call_stub_return_ = found->second;
    }
    if (!memory_.word(call_stub_return_)) return {};
    // The first time they may have been half made.
    const Tables tables = read_tables(memory_, exports_);
    const uint32_t version = major_version_in(tables, memory_);
    if (version == 0) return {};
    Result<Layout> layout = Layout::from(tables);
    const std::string remedy = version >= kFirstWithPerfMap ? kOtherJvmRemedy : "run the program on HotSpot 17 or 21";
    if (!is_x86_) return fail("sonde reads HotSpot only on x86-64").with_hint(remedy);
    if (!is_supported(version)) return fail("sonde reads HotSpot 17 and 21, and this is {}", version).with_hint(remedy);
    if (!layout) return layout.take_error().within(fmt::format("HotSpot {}", version)).with_hint(remedy);
    layout->major_version = version;
    auto walker = std::make_unique<Walker>(memory_, *layout, host_.functions);
    if (walker->is_ready()) walker_ = std::move(walker);
    return {};
  }

  static constexpr const char* kCallStubReturn = "StubRoutines::_call_stub_return_address";

  Host& host_;
  LiveMemory memory_;
  Exports exports_;
  bool is_x86_;
  uint64_t call_stub_return_ = 0;
  uint64_t next_try_at_ = 0, wait_ = 2 * kNanosPerMilli;
  uint64_t sampled_at_ = monotonic_nanos();
  std::unique_ptr<Walker> walker_;
  Advice::Samples* unread_ = nullptr;  // once it is clear that it cannot be read
};

class HotSpotRuntime final : public Runtime {
 public:
  explicit HotSpotRuntime(Host& host) : host_(host) {}

  Attach recognise(const symbols::Object& file) override {
    const symbols::ElfFile* elf = file.name() == "libjvm.so" ? file.elf() : nullptr;
    const std::optional<Anchor> anchor = elf ? Anchor::of(*elf, "JNI_CreateJavaVM") : std::nullopt;
    if (!anchor || !elf->is_64_bit()) return {};
    Exports exports;
    for (const std::string& name : exported_names()) {
      const std::optional<symbols::Symbol> symbol = symbols::find_export(*elf, name);
      if (!symbol) return {};  // another JVM
      exports[name] = symbol->address;
    }
    return [this, anchor, exports, is_x86 = elf->machine() == EM_X86_64](const MappedFile& mapped) {
      const std::optional<uint64_t> bias = anchor->bias_in(mapped.map);
      Exports loaded = exports;
      for (auto& [name, address] : loaded) address += bias.value_or(0);
      return bias ? std::make_unique<JvmProcess>(host_, mapped.map.pid, std::move(loaded), is_x86) : nullptr;
    };
  }

 private:
  Host& host_;
};

}  // namespace

std::unique_ptr<Runtime> make_runtime(Host& host) { return std::make_unique<HotSpotRuntime>(host); }

}  // namespace sonde::runtimes::hotspot

#include "perf_map.h"

#include <fcntl.h>
#include <unistd.h>

#include <chrono>

#include "sonde/base/process.h"
#include "sonde/base/progress.h"
#include "sonde/base/text.h"
#include "sonde/symbols/jit_formats.h"
#include "sonde/symbols/object_store.h"

namespace sonde::runtimes {
namespace {

constexpr std::string_view kMapPrefix = "perf-", kMapSuffix = ".map";
constexpr uint64_t kTimeToWriteMap = 30 * kNanosPerSecond;
constexpr int64_t kFileClockError = 50 * kNanosPerMilli;

// In nanoseconds since 1970.
std::optional<int64_t> start_of_process(int32_t pid) {
  const std::optional<uint64_t> ticks = stat_number(pid, StatField::kStartTime);
  timespec since_boot{};
  if (!ticks || ::clock_gettime(CLOCK_BOOTTIME, &since_boot) != 0) return std::nullopt;
  const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
  const uint64_t booted_at = now.count() - since_boot.tv_sec * kNanosPerSecond - since_boot.tv_nsec;
  return booted_at + *ticks * (kNanosPerSecond / ::sysconf(_SC_CLK_TCK));
}

}  // namespace

void CodeList::add(std::string_view text) {
  constexpr size_t kLongestLine = 1 << 20;
  unfinished_line_ += text;
  const size_t whole = unfinished_line_.rfind('\n') + 1;
  for (symbols::JitFunction& function : symbols::parse_perf_map(std::string_view(unfinished_line_).substr(0, whole))) {
    const uint64_t end = function.address + function.size;
    if (end <= function.address) continue;
    auto first = entries_.lower_bound(function.address);
    if (first != entries_.begin() && std::prev(first)->second.end > function.address) --first;
    const auto next = entries_.erase(first, entries_.lower_bound(end));
    entries_.emplace_hint(next, function.address, Entry{end, std::move(function.name)});
  }
  unfinished_line_.erase(0, unfinished_line_.size() - whole > kLongestLine ? std::string::npos : whole);
}

CodeList::Entry* CodeList::find(uint64_t address) {
  const auto after = entries_.upper_bound(address);
  if (after == entries_.begin()) return nullptr;
  Entry& entry = std::prev(after)->second;
  return address < entry.end ? &entry : nullptr;
}

PerfMap::PerfMap(int32_t pid, bool is_ours, int64_t recording_start, Advice::Samples& unlisted)
    : pid_(pid),
      is_ours_(is_ours),
      name_(base_name(symbols::perf_map_path_inside(pid))),
      not_before_(start_of_process(pid).value_or(recording_start) - kFileClockError),
      made_at_(monotonic_nanos()),
      unlisted_(unlisted) {
  // Of one that has exited already, we can only look in our own /tmp.
  auto folder = open_file(fmt::format("/proc/{}/root/tmp", pid), O_PATH | O_DIRECTORY | O_NOFOLLOW);
  if (!folder) folder = open_file("/tmp", O_PATH | O_DIRECTORY);
  if (folder) folder_ = folder.take();
  if (name_.empty()) name_ = fmt::format("{}{}{}", kMapPrefix, pid, kMapSuffix);
}

std::string_view PerfMap::inner_pid() const {
  return std::string_view(name_).substr(kMapPrefix.size(), name_.size() - kMapPrefix.size() - kMapSuffix.size());
}

void PerfMap::open() {
  UniqueFd file = symbols::open_if_regular(folder_.get(), name_, O_NOFOLLOW);
  if (!file) return;
  const auto status = symbols::FileStatus::of(file.get());
  if (!status || status->modified_at < not_before_) return;
  file_ = std::move(file);
  unlisted_ -= counted_;  // it was only starting
  // Where the process has become another user's, the file has to stay.
  if (is_ours_) ::unlinkat(folder_.get(), name_.c_str(), 0);
}

void PerfMap::name(size_t position, CodeList::Entry& entry, absl::FunctionRef<CodeList::Named(std::string_view)> tidy,
                   FunctionTable& functions, Edits& edits) const {
  if (is_ours_) {
    if (!entry.named) entry.named = tidy(entry.text);
    return edits.replace(position, entry.named->function, entry.named->line);
  }
  if (!entry.named)
    entry.named = {functions.compiled(entry.text, fmt::format("/tmp/{}{}{}", kMapPrefix, pid_, kMapSuffix)), 0};
  edits.stand_in(position, entry.named->function);
}

bool PerfMap::is_new() const { return monotonic_nanos() - made_at_ < kNanosPerSecond; }

void PerfMap::count_unlisted() {
  // One that has been asked may still end before it runs any code, as when it prints its version.
  if (is_ours_ && is_new()) return;
  ++counted_;
  ++unlisted_;
}

bool PerfMap::refresh() {
  const bool was_open = is_open();
  if (folder_) open();
  if (file_ || monotonic_nanos() - made_at_ > kTimeToWriteMap) folder_.reset();
  if (!file_) return false;
  constexpr size_t kBlock = 64 << 10, kMostBlocks = 1024;
  char block[kBlock];
  for (size_t count = 0; count < kMostBlocks; ++count) {
    const ssize_t size = ::read(file_.get(), block, sizeof block);
    if (size <= 0) break;  // what could not be read stays unnamed, and is counted as that
    code_.add({block, static_cast<size_t>(size)});
  }
  return is_ours_ && !was_open;
}

}  // namespace sonde::runtimes

#include "sonde/agent/folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "sonde/base/temporary.h"

namespace sonde::agent {
namespace {

// Stacks, paths and names of processes are not for every user.
constexpr mode_t kFolderMode = 0750, kIntervalMode = 0640;

uint64_t room_taken_by(const std::string& path) {
  constexpr uint64_t kBytesPerBlock = 512;
  struct stat info {};
  if (::stat(path.c_str(), &info) != 0) return 0;  // someone has removed it
  return std::max<uint64_t>(info.st_size, info.st_blocks * kBytesPerBlock);
}

// TemporaryFile has such a name where the file system has no files without one, and a kill leaves it behind.
bool is_leftover(std::string_view name) { return glob_match(".sonde-[0-9]*-*", name); }

}  // namespace

// As in `record --switch-output`, a lower-case "m" is minutes and "M" is megabytes.
Status Keep::parse(std::string_view text) {
  const bool is_time = text.ends_with('s') || text.ends_with('m') || text.ends_with('h') || text.ends_with('d');
  const bool has_unit = !text.empty() && text.back() > '9';
  const Result<uint64_t> bound = is_time ? parse_duration(text) : parse_size(text);
  if (!has_unit || !bound || *bound == 0)
    return usage_error("'{}' is not a size or a time above 0", text).with_hint("write, say, 500M, 2G, 90m, 12h or 7d");
  (is_time ? nanos : bytes) = *bound;
  return {};
}

Result<std::unique_ptr<Folder>> Folder::open(const std::string& path, Keep keep) {
  constexpr const char* kHint = "give --dir a folder that this user can write";
  if (Status made = make_directories(path, kFolderMode); !made) return made.take_error().with_hint(kHint);
  Result<UniqueFd> state =
      open_file(fmt::format("{}/{}", path, kStateFileName), O_RDWR | O_CREAT | O_NOFOLLOW, kIntervalMode);
  if (!state) return state.take_error().with_hint(kHint);
  if (::flock(state->get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) return system_error(errno, "cannot lock {}", path);
    return fail("another agent is writing to {}", path).with_hint("stop it, or give --dir another folder");
  }
  std::unique_ptr<Folder> folder(new Folder(path, keep, state.take()));
  SONDE_TRY(folder->take_stock());
  SONDE_TRY(folder->read_mark());
  return folder;
}

Status Folder::take_stock() {
  std::vector<IntervalName> names;
  for (const std::string& name : SONDE_TRY(list_directory(path_))) {
    if (is_leftover(name)) ::unlink((path_ + '/' + name).c_str());  // one that stays does no harm
    if (std::optional<IntervalName> interval = IntervalName::parse(name)) names.push_back(std::move(*interval));
  }
  std::ranges::stable_sort(names, {}, &IntervalName::number);
  for (const IntervalName& name : names) enter(name);
  if (!names.empty()) first_free_number_ = names.back().number + 1;
  first_mark_.number = names.empty() ? first_free_number_ : names.front().number;
  return {};
}

Status Folder::read_mark() {
  const std::string text = SONDE_TRY(read_to_end(state_.get()));
  if (text.empty()) return {};
  std::string_view rest = trim(text);
  const auto number = parse_integer<int64_t>(take_until(rest, ' '));
  const auto part = parse_integer<uint64_t>(rest);
  if (!number || *number < 0 || !part)
    return fail("{}/{} is damaged, so what has been pushed is unknown", path_, kStateFileName)
        .with_hint("remove that file, and --push sends the whole folder again");
  first_mark_ = {static_cast<uint64_t>(*number), *part};
  // The files may have been moved away, and a number that came again would pass for sent.
  first_free_number_ = std::max(first_free_number_, first_mark_.number + (first_mark_.part > 0 ? 1 : 0));
  return {};
}

Status Folder::save_mark(PushMark mark) {
  const std::string line = fmt::format("{:020} {:010}\n", mark.number, mark.part);
  // A kill cannot undo the write. Against a loss of power, once for each file is enough.
  if (::pwrite(state_.get(), line.data(), line.size(), 0) == static_cast<ssize_t>(line.size()) &&
      (mark.part > 0 || ::fdatasync(state_.get()) == 0))
    return {};
  return system_error(errno, "cannot write {}/{}", path_, kStateFileName);
}

void Folder::enter(const IntervalName& name) {
  const uint64_t bytes = room_taken_by(path_of(name));
  const std::lock_guard lock(mutex_);
  entries_.push_back({name, bytes});
  bytes_ += bytes;
  nanos_ += name.millis * kNanosPerMilli;
}

Status Folder::add(const IntervalName& name, std::string_view bytes) {
  TemporaryFile file = SONDE_TRY(TemporaryFile::create_unlisted(path_, kIntervalMode));
  Status written = write_all(file.fd(), bytes);
  if (written && ::fdatasync(file.fd()) != 0) written = Error{.code = errno};
  if (!written) return system_error(written.error().code, "cannot write to {}", path_);
  SONDE_TRY(file.keep_as(path_of(name)));
  enter(name);
  return {};
}

std::optional<IntervalName> Folder::take_excess() {
  const std::lock_guard lock(mutex_);
  if (entries_.size() <= 1) return std::nullopt;
  Entry oldest = entries_.front();
  const uint64_t newer_nanos = nanos_ - oldest.name.millis * kNanosPerMilli;
  const bool is_excess = (keep_.bytes && bytes_ > keep_.bytes) || (keep_.nanos && newer_nanos >= keep_.nanos);
  if (!is_excess) return std::nullopt;
  entries_.pop_front();
  bytes_ -= oldest.bytes;
  nanos_ = newer_nanos;
  return std::move(oldest.name);
}

Status Folder::prune() {
  while (const std::optional<IntervalName> name = take_excess())
    if (::unlink(path_of(*name).c_str()) != 0 && errno != ENOENT)
      return system_error(errno, "cannot remove {}", path_of(*name));
  return {};
}

std::deque<Folder::Entry>::const_iterator Folder::find(uint64_t number) const {
  return std::ranges::lower_bound(entries_, number, {}, [](const Entry& entry) { return entry.name.number; });
}

std::optional<IntervalName> Folder::first_from(uint64_t number) const {
  const std::lock_guard lock(mutex_);
  const auto found = find(number);
  return found == entries_.end() ? std::nullopt : std::optional(found->name);
}

size_t Folder::count_from(uint64_t number) const {
  const std::lock_guard lock(mutex_);
  return entries_.end() - find(number);
}

uint64_t Folder::bytes() const {
  const std::lock_guard lock(mutex_);
  return bytes_;
}

}  // namespace sonde::agent

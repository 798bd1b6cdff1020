#include "support/digest_input.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sonde/digest/folded.h"
#include "support/trace_convert.h"

namespace sonde::cmd {
namespace {

// The first bytes, left in place for the real reader. Empty where they cannot be had that way.
std::string peek(int fd) {
  std::string head(512, '\0');
  ssize_t size = ::pread(fd, head.data(), head.size(), std::max<off_t>(0, ::lseek(fd, 0, SEEK_CUR)));
  if (size < 0 && errno == ESPIPE) {
    if (const Result<Pipe> copy = make_pipe(); copy && ::tee(fd, copy->write_end.get(), head.size(), 0) > 0)
      size = ::read(copy->read_end.get(), head.data(), head.size());
  }
  head.resize(std::max<ssize_t>(size, 0));
  return head;
}

Status add_folded_file(const InputOptions& input, int fd, const std::string& name, digest::Digest& digest) {
  const replay::Filter& filter = input.replay.filter;
  if (filter.selects_moments() || filter.selects_threads() || filter.selects_functions() ||
      !input.time_ranges.empty() || input.replay.wall_clock || input.replay.max_stack != SIZE_MAX)
    return usage_error("{} is text, and filters, --max-stack and --wall need a recording", name)
        .with_hint("choose lines of folded stacks with grep");
  Result<std::string> text = read_to_end(fd);
  return text ? digest::add_folded(*text, name, digest) : text.take_error().within(name);
}

Status add_file(const InputOptions& input, const std::string& path, const profile::ProfileOptions& keep,
                bool accept_folded, digest::Digest& digest) {
  const std::string name = path == "-" ? "standard input" : path;
  if (is_trace_file(path))
    return fail("{} is a kernel trace, and has no samples", path).with_hint("'sonde convert --to timeline' shows it");
  // The reader explains a file that cannot be opened. A named pipe must be opened only once, or its writer may be gone.
  const UniqueFd file = path == "-" ? UniqueFd() : open_file(path, O_RDONLY).value_or({});
  const int fd = path == "-" ? STDIN_FILENO : file.get();
  if (accept_folded && fd >= 0 && digest::looks_like_text(peek(fd))) return add_folded_file(input, fd, name, digest);
  struct stat info {};
  if (file && ::fstat(fd, &info) == 0 && S_ISFIFO(info.st_mode) && ::dup2(fd, STDIN_FILENO) < 0)
    return system_error(errno, "cannot read {}", path);
  const auto recording = SONDE_TRY(input.open(S_ISFIFO(info.st_mode) ? "-" : path));
  profile::Profile profile = SONDE_TRY(input.load(*recording, keep));
  profile.stack_lone_leaves();
  digest.add(profile, name);
  digest.notices.insert(digest.notices.end(), profile.notices().begin(), profile.notices().end());
  return {};
}

}  // namespace

void DigestInput::declare(OptionTable& table) {
  table.list({'i', "input", "FILE", "a recording, a bundle or folded stacks; repeat it to merge (default: perf.data)"},
             paths);
  options.declare_symbols(table);
  options.declare_filters(table);
  options.declare_wall(table);
}

std::vector<std::string> DigestInput::chosen_paths() const {
  return paths.empty() ? std::vector{options.chosen_path()} : paths;
}

Result<digest::Digest> DigestInput::load(const std::vector<std::string>& files, const profile::ProfileOptions& keep,
                                         const Console& console, bool accept_folded) const {
  digest::Digest digest;
  for (const std::string& path : files) {
    const size_t first_notice = digest.notices.size(), first_entry = digest.entries.size();
    SONDE_TRY(add_file(options, path, keep, accept_folded, digest));
    if (files.size() == 1) break;
    if (digest.entries.size() == first_entry) digest.notices.push_back({"it adds no samples"});
    for (perfdata::Notice& notice : std::span(digest.notices).subspan(first_notice))
      if (!notice.message.starts_with(path)) notice.message.insert(0, path + ": ");
  }
  print_notices(console, digest.notices);
  if (!digest.entries.empty()) return digest;
  const replay::Filter& filter = options.replay.filter;
  if (filter.selects_moments() || filter.selects_threads() || filter.selects_functions() ||
      !options.time_ranges.empty())
    return fail("no samples pass the filters").with_hint("'sonde report' shows what there is");
  return fail("there are no samples in {}", join(files, ", ")).with_hint("record for longer, or at a higher rate (-F)");
}

Status check_result_path(const std::string& path, const std::vector<std::string>& inputs) {
  if (path == "-") return {};
  if (path.empty()) return usage_error("the output needs a file name");
  const std::string hint = "choose another name for the output";
  struct stat output {};
  const bool exists = ::stat(path.c_str(), &output) == 0;
  if (::access(exists ? path.c_str() : std::string(directory_name(path)).c_str(), W_OK) != 0)
    return system_error(errno, "cannot write {}", path).with_hint(hint);
  if (S_ISDIR(output.st_mode)) return system_error(EISDIR, "cannot write {}", path).with_hint(hint);
  if (!S_ISREG(output.st_mode)) return {};
  for (const std::string& input : inputs) SONDE_TRY(refuse_to_overwrite(input, path));
  if (peek(open_file(path, O_RDONLY).value_or({}).get()).starts_with("PERFILE2"))
    return usage_error("{} is a recording, and would be lost", path).with_hint(hint);
  return {};
}

Status write_result(const std::string& path, Console& console, const std::function<Status(Output&)>& write) {
  if (path == "-") return write(console.out());
  Output out = SONDE_TRY(Output::create(path));
  SONDE_TRY(write(out));
  SONDE_TRY(out.flush());
  struct stat info {};
  if (::stat(path.c_str(), &info) == 0 && S_ISREG(info.st_mode))
    console.note(fmt::format("wrote {} ({})", path, format_size(info.st_size)));
  return {};
}

}  // namespace sonde::cmd

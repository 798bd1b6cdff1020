#include "sonde/base/control.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "poll_for.h"
#include "sonde/base/text.h"

namespace sonde {
namespace {

Result<UniqueFd> copy_of_descriptor(std::string_view text) {
  const std::optional<int> number = parse_integer<int>(text);
  UniqueFd copy(number ? ::fcntl(*number, F_DUPFD_CLOEXEC, 0) : -1);
  if (!copy) return usage_error("--control: '{}' is not an open descriptor", text);
  return copy;
}

// For reading and writing, so that opening never waits for the other side, and that side may come and go.
Result<UniqueFd> open_fifo(std::string_view text) {
  const std::string path(text);
  if (struct stat info{}; ::stat(path.c_str(), &info) != 0 || !S_ISFIFO(info.st_mode))
    return fail("--control: {} is not a FIFO", path).with_hint("make it with mkfifo");
  return open_file(path, O_RDWR | O_NONBLOCK);
}

Result<ControlRequest> parse_control_request(std::string_view line) {
  using enum ControlRequest::Verb;
  constexpr std::pair<std::string_view, ControlRequest::Verb> kVerbs[] = {{"enable", kEnable}, {"disable", kDisable},
                                                                          {"evlist", kList},   {"snapshot", kSnapshot},
                                                                          {"stop", kStop},     {"ping", kPing}};
  const std::string_view word = take_until(line, ' ');
  for (const auto& [name, verb] : kVerbs)
    if (word == name) return ControlRequest{verb, trim(line)};
  return fail("there is no command '{}'", word).with_hint("send enable, disable, evlist, snapshot, stop or ping");
}

}  // namespace

std::string ControlRequest::confirmation() const {
  const std::string_view state = verb == Verb::kEnable ? "enabled" : "disabled";
  return event.empty() ? fmt::format("Events {}", state) : fmt::format("Event {} {}", event, state);
}

Result<ControlChannel> ControlChannel::open(std::string_view text) {
  ControlChannel channel;
  if (text.empty()) return channel;
  const std::string_view kind = take_until(text, ':');
  if (kind != "fd" && kind != "fifo")
    return usage_error("--control takes fd:COMMANDS[,ANSWERS] or fifo:COMMANDS[,ANSWERS]");
  const auto open_end = kind == "fd" ? copy_of_descriptor : open_fifo;
  channel.commands_ = SONDE_TRY(open_end(take_until(text, ',')));
  if (!text.empty()) channel.answers_ = SONDE_TRY(open_end(text));
  return channel;
}

Status ControlChannel::carry_out(std::string_view line, const Handler& handler, const Console& console) const {
  constexpr char kAnswer[] = "ack\n";  // perf sends the NUL too, and its clients read five bytes
  if (line.empty()) return {};
  const Result<ControlRequest> request = parse_control_request(line);
  if (Status done = request ? handler(*request) : request.error(); !done)
    console.warn(done.take_error().within("--control"));
  if (!answers_) return {};
  const Status answered = write_all(answers_.get(), {kAnswer, sizeof kAnswer});
  // Nobody reading the answers is no reason to lose a recording.
  return answered || answered.error().code == EPIPE || answered.error().code == EAGAIN ? Status() : answered.error();
}

Status ControlChannel::serve(const Handler& handler, const Console& console) {
  constexpr size_t kPipeCapacity = 65536;  // so one read takes all that has come
  std::vector<pollfd> watched{{commands_.get(), POLLIN, 0}};
  if (!commands_ || SONDE_TRY(poll_for(watched, 0)) == 0) return {};
  std::string text(kPipeCapacity, '\0');
  const ssize_t size = ::read(commands_.get(), text.data(), text.size());
  if (size < 0) return errno == EAGAIN ? Status() : system_error(errno, "cannot read the commands of --control");
  text.resize(size);
  // As in perf, a command may also end with a NUL, or with nothing.
  std::ranges::replace(text, '\0', '\n');
  for (const std::string_view line : split(text, '\n')) SONDE_TRY(carry_out(trim(line), handler, console));
  if (size == 0) commands_.reset();
  return {};
}

}  // namespace sonde

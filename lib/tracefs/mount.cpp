#include "sonde/tracefs/mount.h"

#include <linux/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "sonde/base/text.h"

namespace sonde::tracefs {
namespace {

// The mount table writes spaces and backslashes as \ooo.
std::string unescape_mount_point(std::string_view text) {
  constexpr size_t kDigits = 3;
  std::string path;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto octal = text[i] == '\\' ? parse_integer<uint8_t>(text.substr(i + 1, kDigits), 8) : std::nullopt;
    path += octal ? static_cast<char>(*octal) : text[i];
    if (octal) i += kDigits;
  }
  return path;
}

// Returns the errno, or 0.
int mount_detached(UniqueFd& mount) {
  const UniqueFd context(static_cast<int>(::syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC)));
  if (!context || ::syscall(SYS_fsconfig, context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0) != 0) return errno;
  mount.reset(static_cast<int>(::syscall(SYS_fsmount, context.get(), FSMOUNT_CLOEXEC, 0)));
  return mount ? 0 : errno;
}

// A kernel that cannot be locked down has no such file.
bool locked_down() {
  return read_file("/sys/kernel/security/lockdown").value_or("").find("[confidentiality]") != std::string::npos;
}

}  // namespace

std::vector<std::string> tracefs_candidates(std::string_view mounts) {
  std::vector<std::string> own, under_debugfs;
  for (const std::string_view line : split(mounts, '\n')) {
    const auto words = split(line, ' ');
    constexpr size_t kMountPoint = 1, kType = 2;
    if (words.size() <= kType) continue;
    if (words[kType] == "tracefs") own.push_back(unescape_mount_point(words[kMountPoint]));
    if (words[kType] == "debugfs") under_debugfs.push_back(unescape_mount_point(words[kMountPoint]) + "/tracing");
  }
  own.insert(own.end(), under_debugfs.begin(), under_debugfs.end());
  return own;
}

Error Tracefs::explain(int code, std::string_view action) {
  Error error = system_error(code, "cannot {}", action);
  if (code == EPERM && locked_down()) {
    error.message = fmt::format("cannot {}: the kernel is in lockdown (confidentiality mode)", action);
    error.hint = "lockdown lasts until the next boot: boot with lockdown=integrity, or without Secure Boot";
  } else if ((code == EPERM || code == EACCES) && ::geteuid() != 0) {
    error.message = fmt::format("cannot {}: tracing needs privileges that this user lacks", action);
    error.hint = "run as root, for example with sudo";
  } else if (code == EPERM || code == EACCES || code == EROFS) {
    error.message = fmt::format("the kernel refused to {}, even for root: {}", action, errno_text(code));
    error.hint = "a container, a security policy or the kernel's build forbids it: run on the host, or another kernel";
  } else if (code == EBUSY) {
    error.hint = "another tracer has it open: stop that one first";
  } else if (code == ENOMEM) {
    error.hint = "ask for a smaller buffer";
  }
  return error;
}

Result<Tracefs> Tracefs::open() {
  if (std::string root = environment("SONDE_TRACEFS"); !root.empty()) return Tracefs(std::move(root));
  int refusal = 0;
  // Without /proc there is still the private mount to try.
  for (std::string& root : tracefs_candidates(read_file("/proc/self/mounts").value_or(""))) {
    if (::access((root + "/events").c_str(), R_OK | X_OK) == 0) return Tracefs(std::move(root));
    if (errno != ENOENT) refusal = errno;
  }
  UniqueFd mount;
  const int code = mount_detached(mount);
  if (code == ENODEV) return fail("this kernel has no tracefs").with_hint("use a kernel built with CONFIG_FTRACE");
  if (code != 0 && refusal != 0) return explain(refusal, "read tracefs");
  if (code == ENOSYS)
    return fail("tracefs is not mounted").with_hint("as root, run: mount -t tracefs nodev /sys/kernel/tracing");
  if (code != 0) return explain(code, "mount tracefs");
  Tracefs tracefs(fmt::format("/proc/self/fd/{}", mount.get()));
  tracefs.mount_ = std::make_shared<UniqueFd>(std::move(mount));
  // A kernel that booted in lockdown leaves the file system empty.
  if (!tracefs.has("events")) return explain(EPERM, "use tracefs");
  return tracefs;
}

Result<std::string> Tracefs::read(std::string_view file) const {
  auto text = read_file(path(file));
  if (!text) return explain(text.error().code, fmt::format("read tracefs's {}", file));
  return text;
}

Result<std::vector<std::string>> Tracefs::events() const {
  const std::string text = SONDE_TRY(read("available_events"));
  const auto lines = split(text, '\n');
  std::vector<std::string> names(lines.begin(), lines.end());
  std::sort(names.begin(), names.end());
  return names;
}

}  // namespace sonde::tracefs

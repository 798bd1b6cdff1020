#include "value_names.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <linux/bpf.h>
#include <linux/membarrier.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <sys/xattr.h>
#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <ctime>

#include "sonde/base/append.h"
#include "sonde/base/result.h"

namespace sonde::trace {
namespace {

// clang-format off
#define NAMED(prefix, name) {static_cast<uint64_t>(prefix##name), #name}

#ifdef __aarch64__
constexpr uint64_t kLargeFile = 0400000;
#else
constexpr uint64_t kLargeFile = 0100000;  // the C library has 0 for it
#endif

constexpr ValueName kOpenModes[] = {NAMED(O_, RDONLY), NAMED(O_, WRONLY), NAMED(O_, RDWR)};
// One that contains another comes before it.
constexpr ValueName kOpenFlags[] = {
    NAMED(O_, CREAT), NAMED(O_, EXCL), NAMED(O_, NOCTTY), NAMED(O_, TRUNC), NAMED(O_, APPEND), NAMED(O_, NONBLOCK),
    NAMED(O_, SYNC), NAMED(O_, DSYNC), NAMED(O_, DIRECT), {kLargeFile, "LARGEFILE"}, NAMED(O_, TMPFILE),
    NAMED(O_, DIRECTORY), NAMED(O_, NOFOLLOW), NAMED(O_, NOATIME), NAMED(O_, CLOEXEC), NAMED(O_, PATH),
    NAMED(O_, ASYNC)};
constexpr ValueName kDescriptorFlags[] = {NAMED(O_, CLOEXEC), NAMED(O_, NONBLOCK), NAMED(O_, DIRECT)};
constexpr ValueName kSeeks[] = {
    NAMED(SEEK_, SET), NAMED(SEEK_, CUR), NAMED(SEEK_, END), NAMED(SEEK_, DATA), NAMED(SEEK_, HOLE)};
constexpr ValueName kFileControls[] = {
    NAMED(F_, DUPFD), NAMED(F_, GETFD), NAMED(F_, SETFD), NAMED(F_, GETFL), NAMED(F_, SETFL), NAMED(F_, GETLK),
    NAMED(F_, SETLK), NAMED(F_, SETLKW), NAMED(F_, SETOWN), NAMED(F_, GETOWN), NAMED(F_, SETSIG), NAMED(F_, GETSIG),
    NAMED(F_, OFD_GETLK), NAMED(F_, OFD_SETLK), NAMED(F_, OFD_SETLKW), NAMED(F_, SETLEASE), NAMED(F_, GETLEASE),
    NAMED(F_, NOTIFY), NAMED(F_, DUPFD_CLOEXEC), NAMED(F_, SETPIPE_SZ), NAMED(F_, GETPIPE_SZ), NAMED(F_, ADD_SEALS),
    NAMED(F_, GET_SEALS)};
constexpr ValueName kDeviceControls[] = {
    NAMED(, TCGETS), NAMED(, TCSETS), NAMED(, TCSETSW), NAMED(, TCSETSF), NAMED(, TIOCGPGRP), NAMED(, TIOCSPGRP),
    NAMED(, TIOCGWINSZ), NAMED(, TIOCSWINSZ), NAMED(, TIOCSCTTY), NAMED(, FIONREAD), NAMED(, FIONBIO),
    NAMED(, FIOCLEX), NAMED(, FIONCLEX), NAMED(, FIOASYNC), {_IOW(0x94, 9, int), "FICLONE"}};
constexpr ValueName kFileLocks[] = {NAMED(LOCK_, SH), NAMED(LOCK_, EX), NAMED(LOCK_, UN), NAMED(LOCK_, NB)};
constexpr ValueName kPathFlags[] = {
    NAMED(AT_, SYMLINK_NOFOLLOW), NAMED(AT_, REMOVEDIR), NAMED(AT_, SYMLINK_FOLLOW), NAMED(AT_, NO_AUTOMOUNT),
    NAMED(AT_, EMPTY_PATH), NAMED(AT_, STATX_FORCE_SYNC), NAMED(AT_, STATX_DONT_SYNC)};
constexpr ValueName kAccessPathFlags[] = {NAMED(AT_, SYMLINK_NOFOLLOW), NAMED(AT_, EACCESS), NAMED(AT_, EMPTY_PATH)};
constexpr ValueName kAccessModes[] = {
    {F_OK, "F"}, {R_OK, "R"}, {W_OK, "W"}, {X_OK, "X"}, {R_OK | W_OK, "RW"}, {R_OK | X_OK, "RX"}, {W_OK | X_OK, "WX"},
    {R_OK | W_OK | X_OK, "RWX"}};
constexpr ValueName kSyncRangeFlags[] = {
    NAMED(SYNC_FILE_RANGE_, WAIT_BEFORE), NAMED(SYNC_FILE_RANGE_, WRITE), NAMED(SYNC_FILE_RANGE_, WAIT_AFTER)};
constexpr ValueName kFileAdvice[] = {
    NAMED(POSIX_FADV_, NORMAL), NAMED(POSIX_FADV_, RANDOM), NAMED(POSIX_FADV_, SEQUENTIAL),
    NAMED(POSIX_FADV_, WILLNEED), NAMED(POSIX_FADV_, DONTNEED), NAMED(POSIX_FADV_, NOREUSE)};
constexpr ValueName kRenameFlags[] = {NAMED(RENAME_, NOREPLACE), NAMED(RENAME_, EXCHANGE), NAMED(RENAME_, WHITEOUT)};
constexpr ValueName kFamilies[] = {
    NAMED(AF_, UNSPEC), NAMED(AF_, LOCAL), NAMED(AF_, INET), NAMED(AF_, INET6), NAMED(AF_, NETLINK),
    NAMED(AF_, PACKET), NAMED(AF_, CAN), NAMED(AF_, BLUETOOTH), NAMED(AF_, ALG), NAMED(AF_, VSOCK), NAMED(AF_, XDP)};
constexpr ValueName kSocketTypes[] = {
    NAMED(SOCK_, STREAM), NAMED(SOCK_, DGRAM), NAMED(SOCK_, RAW), NAMED(SOCK_, RDM), NAMED(SOCK_, SEQPACKET),
    NAMED(SOCK_, PACKET)};
constexpr ValueName kShutdowns[] = {NAMED(SHUT_, RD), NAMED(SHUT_, WR), NAMED(SHUT_, RDWR)};
constexpr ValueName kMessageFlags[] = {
    NAMED(MSG_, OOB), NAMED(MSG_, PEEK), NAMED(MSG_, DONTROUTE), NAMED(MSG_, TRUNC), NAMED(MSG_, DONTWAIT),
    NAMED(MSG_, EOR), NAMED(MSG_, WAITALL), NAMED(MSG_, CONFIRM), NAMED(MSG_, ERRQUEUE), NAMED(MSG_, NOSIGNAL),
    NAMED(MSG_, MORE), NAMED(MSG_, WAITFORONE), NAMED(MSG_, ZEROCOPY), NAMED(MSG_, FASTOPEN),
    NAMED(MSG_, CMSG_CLOEXEC)};
constexpr ValueName kSocketLevels[] = {
    NAMED(IPPROTO_, IP), NAMED(SOL_, SOCKET), NAMED(IPPROTO_, TCP), NAMED(IPPROTO_, UDP), NAMED(IPPROTO_, IPV6),
    NAMED(SOL_, NETLINK), NAMED(SOL_, PACKET), NAMED(SOL_, TLS)};
constexpr ValueName kEpollControls[] = {NAMED(EPOLL_CTL_, ADD), NAMED(EPOLL_CTL_, DEL), NAMED(EPOLL_CTL_, MOD)};
constexpr ValueName kClocks[] = {
    NAMED(CLOCK_, REALTIME), NAMED(CLOCK_, MONOTONIC), NAMED(CLOCK_, PROCESS_CPUTIME_ID),
    NAMED(CLOCK_, THREAD_CPUTIME_ID), NAMED(CLOCK_, MONOTONIC_RAW), NAMED(CLOCK_, REALTIME_COARSE),
    NAMED(CLOCK_, MONOTONIC_COARSE), NAMED(CLOCK_, BOOTTIME), NAMED(CLOCK_, TAI)};
constexpr ValueName kProtections[] = {
    NAMED(PROT_, READ), NAMED(PROT_, WRITE), NAMED(PROT_, EXEC), NAMED(PROT_, GROWSDOWN)};
constexpr ValueName kMapTypes[] = {NAMED(MAP_, SHARED), NAMED(MAP_, PRIVATE), NAMED(MAP_, SHARED_VALIDATE)};
constexpr ValueName kMapFlags[] = {
    NAMED(MAP_, FIXED), NAMED(MAP_, ANONYMOUS), NAMED(MAP_, GROWSDOWN), NAMED(MAP_, DENYWRITE), NAMED(MAP_, LOCKED),
    NAMED(MAP_, NORESERVE), NAMED(MAP_, POPULATE), NAMED(MAP_, NONBLOCK), NAMED(MAP_, STACK), NAMED(MAP_, HUGETLB),
    NAMED(MAP_, SYNC), NAMED(MAP_, FIXED_NOREPLACE)};
constexpr ValueName kRemapFlags[] = {NAMED(MREMAP_, MAYMOVE), NAMED(MREMAP_, FIXED), NAMED(MREMAP_, DONTUNMAP)};
constexpr ValueName kMemoryAdvice[] = {
    NAMED(MADV_, NORMAL), NAMED(MADV_, RANDOM), NAMED(MADV_, SEQUENTIAL), NAMED(MADV_, WILLNEED),
    NAMED(MADV_, DONTNEED), NAMED(MADV_, FREE), NAMED(MADV_, REMOVE), NAMED(MADV_, DONTFORK), NAMED(MADV_, DOFORK),
    NAMED(MADV_, MERGEABLE), NAMED(MADV_, HUGEPAGE), NAMED(MADV_, NOHUGEPAGE), NAMED(MADV_, DONTDUMP),
    NAMED(MADV_, DODUMP), NAMED(MADV_, WIPEONFORK), NAMED(MADV_, COLD), NAMED(MADV_, PAGEOUT)};
constexpr ValueName kMemorySyncFlags[] = {NAMED(MS_, ASYNC), NAMED(MS_, INVALIDATE), NAMED(MS_, SYNC)};
constexpr ValueName kCloneFlags[] = {
    NAMED(CLONE_, VM), NAMED(CLONE_, FS), NAMED(CLONE_, FILES), NAMED(CLONE_, SIGHAND), NAMED(CLONE_, PIDFD),
    NAMED(CLONE_, VFORK), NAMED(CLONE_, PARENT), NAMED(CLONE_, THREAD), NAMED(CLONE_, NEWNS), NAMED(CLONE_, SYSVSEM),
    NAMED(CLONE_, SETTLS), NAMED(CLONE_, PARENT_SETTID), NAMED(CLONE_, CHILD_CLEARTID), NAMED(CLONE_, CHILD_SETTID),
    NAMED(CLONE_, NEWCGROUP), NAMED(CLONE_, NEWUTS), NAMED(CLONE_, NEWIPC), NAMED(CLONE_, NEWUSER),
    NAMED(CLONE_, NEWPID), NAMED(CLONE_, NEWNET), NAMED(CLONE_, IO)};
constexpr ValueName kCloneSignals[] = {NAMED(, SIGCHLD)};
constexpr ValueName kWaitFlags[] = {
    NAMED(W, NOHANG), NAMED(W, UNTRACED), NAMED(W, EXITED), NAMED(W, CONTINUED), NAMED(W, NOWAIT), NAMED(__W, ALL),
    NAMED(__W, CLONE)};
constexpr ValueName kSignals[] = {
    {0, "0"}, NAMED(SIG, HUP), NAMED(SIG, INT), NAMED(SIG, QUIT), NAMED(SIG, ILL), NAMED(SIG, TRAP), NAMED(SIG, ABRT),
    NAMED(SIG, BUS), NAMED(SIG, FPE), NAMED(SIG, KILL), NAMED(SIG, USR1), NAMED(SIG, SEGV), NAMED(SIG, USR2),
    NAMED(SIG, PIPE), NAMED(SIG, ALRM), NAMED(SIG, TERM), NAMED(SIG, STKFLT), NAMED(SIG, CHLD), NAMED(SIG, CONT),
    NAMED(SIG, STOP), NAMED(SIG, TSTP), NAMED(SIG, TTIN), NAMED(SIG, TTOU), NAMED(SIG, URG), NAMED(SIG, XCPU),
    NAMED(SIG, XFSZ), NAMED(SIG, VTALRM), NAMED(SIG, PROF), NAMED(SIG, WINCH), NAMED(SIG, IO), NAMED(SIG, PWR),
    NAMED(SIG, SYS)};
constexpr ValueName kMaskChanges[] = {NAMED(SIG_, BLOCK), NAMED(SIG_, UNBLOCK), NAMED(SIG_, SETMASK)};
constexpr ValueName kFutexOperations[] = {
    NAMED(FUTEX_, WAIT), NAMED(FUTEX_, WAKE), NAMED(FUTEX_, REQUEUE), NAMED(FUTEX_, CMP_REQUEUE),
    NAMED(FUTEX_, WAKE_OP), NAMED(FUTEX_, LOCK_PI), NAMED(FUTEX_, UNLOCK_PI), NAMED(FUTEX_, TRYLOCK_PI),
    NAMED(FUTEX_, WAIT_BITSET), NAMED(FUTEX_, WAKE_BITSET), NAMED(FUTEX_, WAIT_REQUEUE_PI),
    NAMED(FUTEX_, CMP_REQUEUE_PI), NAMED(FUTEX_, LOCK_PI2)};
constexpr ValueName kFutexFlags[] = {NAMED(FUTEX_, PRIVATE_FLAG), NAMED(FUTEX_, CLOCK_REALTIME)};
constexpr ValueName kProcessControls[] = {
    NAMED(PR_, SET_PDEATHSIG), NAMED(PR_, GET_DUMPABLE), NAMED(PR_, SET_DUMPABLE), NAMED(PR_, SET_KEEPCAPS),
    NAMED(PR_, SET_NAME), NAMED(PR_, GET_NAME), NAMED(PR_, SET_SECCOMP), NAMED(PR_, CAPBSET_READ),
    NAMED(PR_, CAPBSET_DROP), NAMED(PR_, SET_TIMERSLACK), NAMED(PR_, SET_CHILD_SUBREAPER),
    NAMED(PR_, SET_NO_NEW_PRIVS), NAMED(PR_, SET_THP_DISABLE), NAMED(PR_, CAP_AMBIENT), NAMED(PR_, SET_VMA)};
constexpr ValueName kLimits[] = {
    NAMED(RLIMIT_, CPU), NAMED(RLIMIT_, FSIZE), NAMED(RLIMIT_, DATA), NAMED(RLIMIT_, STACK), NAMED(RLIMIT_, CORE),
    NAMED(RLIMIT_, RSS), NAMED(RLIMIT_, NPROC), NAMED(RLIMIT_, NOFILE), NAMED(RLIMIT_, MEMLOCK), NAMED(RLIMIT_, AS),
    NAMED(RLIMIT_, LOCKS), NAMED(RLIMIT_, SIGPENDING), NAMED(RLIMIT_, MSGQUEUE), NAMED(RLIMIT_, NICE),
    NAMED(RLIMIT_, RTPRIO), NAMED(RLIMIT_, RTTIME)};
constexpr ValueName kRandomFlags[] = {NAMED(GRND_, NONBLOCK), NAMED(GRND_, RANDOM), NAMED(GRND_, INSECURE)};
constexpr ValueName kEventFlags[] = {NAMED(EFD_, SEMAPHORE), NAMED(EFD_, CLOEXEC), NAMED(EFD_, NONBLOCK)};
constexpr ValueName kMemoryFileFlags[] = {NAMED(MFD_, CLOEXEC), NAMED(MFD_, ALLOW_SEALING), NAMED(MFD_, HUGETLB)};
constexpr ValueName kTimerFlags[] = {NAMED(TIMER_, ABSTIME), NAMED(TFD_TIMER_, CANCEL_ON_SET)};
constexpr ValueName kIntervalTimers[] = {NAMED(ITIMER_, REAL), NAMED(ITIMER_, VIRTUAL), NAMED(ITIMER_, PROF)};
constexpr ValueName kTransferFlags[] = {
    NAMED(RWF_, HIPRI), NAMED(RWF_, DSYNC), NAMED(RWF_, SYNC), NAMED(RWF_, NOWAIT), NAMED(RWF_, APPEND)};
constexpr ValueName kSpliceFlags[] = {
    NAMED(SPLICE_F_, MOVE), NAMED(SPLICE_F_, NONBLOCK), NAMED(SPLICE_F_, MORE), NAMED(SPLICE_F_, GIFT)};
constexpr ValueName kAllocationModes[] = {
    NAMED(FALLOC_FL_, KEEP_SIZE), NAMED(FALLOC_FL_, PUNCH_HOLE), NAMED(FALLOC_FL_, COLLAPSE_RANGE),
    NAMED(FALLOC_FL_, ZERO_RANGE), NAMED(FALLOC_FL_, INSERT_RANGE), NAMED(FALLOC_FL_, UNSHARE_RANGE)};
constexpr ValueName kCloseRangeFlags[] = {NAMED(CLOSE_RANGE_, UNSHARE), NAMED(CLOSE_RANGE_, CLOEXEC)};
constexpr ValueName kAttributeFlags[] = {NAMED(XATTR_, CREATE), NAMED(XATTR_, REPLACE)};
constexpr ValueName kStatusFields[] = {
    NAMED(STATX_, BASIC_STATS), NAMED(STATX_, TYPE), NAMED(STATX_, MODE), NAMED(STATX_, NLINK), NAMED(STATX_, UID),
    NAMED(STATX_, GID), NAMED(STATX_, ATIME), NAMED(STATX_, MTIME), NAMED(STATX_, CTIME), NAMED(STATX_, INO),
    NAMED(STATX_, SIZE), NAMED(STATX_, BLOCKS), NAMED(STATX_, BTIME), NAMED(STATX_, MNT_ID)};
constexpr ValueName kWatchedChanges[] = {
    NAMED(IN_, ACCESS), NAMED(IN_, MODIFY), NAMED(IN_, ATTRIB), NAMED(IN_, CLOSE_WRITE), NAMED(IN_, CLOSE_NOWRITE),
    NAMED(IN_, OPEN), NAMED(IN_, MOVED_FROM), NAMED(IN_, MOVED_TO), NAMED(IN_, CREATE), NAMED(IN_, DELETE),
    NAMED(IN_, DELETE_SELF), NAMED(IN_, MOVE_SELF), NAMED(IN_, ONLYDIR), NAMED(IN_, DONT_FOLLOW),
    NAMED(IN_, EXCL_UNLINK), NAMED(IN_, MASK_ADD), NAMED(IN_, ONESHOT)};
constexpr ValueName kMountFlags[] = {
    NAMED(MS_, RDONLY), NAMED(MS_, NOSUID), NAMED(MS_, NODEV), NAMED(MS_, NOEXEC), NAMED(MS_, SYNCHRONOUS),
    NAMED(MS_, REMOUNT), NAMED(MS_, DIRSYNC), NAMED(MS_, NOATIME), NAMED(MS_, NODIRATIME), NAMED(MS_, BIND),
    NAMED(MS_, MOVE), NAMED(MS_, REC), NAMED(MS_, SILENT), NAMED(MS_, UNBINDABLE), NAMED(MS_, PRIVATE),
    NAMED(MS_, SLAVE), NAMED(MS_, SHARED), NAMED(MS_, RELATIME), NAMED(MS_, STRICTATIME), NAMED(MS_, LAZYTIME)};
constexpr ValueName kUnmountFlags[] = {
    NAMED(MNT_, FORCE), NAMED(MNT_, DETACH), NAMED(MNT_, EXPIRE), NAMED(UMOUNT_, NOFOLLOW)};
constexpr ValueName kMemoryLockFlags[] = {NAMED(MCL_, CURRENT), NAMED(MCL_, FUTURE), NAMED(MCL_, ONFAULT)};
constexpr ValueName kBarriers[] = {
    NAMED(MEMBARRIER_CMD_, QUERY), NAMED(MEMBARRIER_CMD_, GLOBAL), NAMED(MEMBARRIER_CMD_, PRIVATE_EXPEDITED),
    NAMED(MEMBARRIER_CMD_, REGISTER_PRIVATE_EXPEDITED), NAMED(MEMBARRIER_CMD_, PRIVATE_EXPEDITED_SYNC_CORE),
    NAMED(MEMBARRIER_CMD_, REGISTER_PRIVATE_EXPEDITED_SYNC_CORE)};
constexpr ValueName kPolicies[] = {
    NAMED(SCHED_, OTHER), NAMED(SCHED_, FIFO), NAMED(SCHED_, RR), NAMED(SCHED_, BATCH), NAMED(SCHED_, IDLE),
    NAMED(SCHED_, DEADLINE)};
constexpr ValueName kPolicyFlags[] = {NAMED(SCHED_, RESET_ON_FORK)};
constexpr ValueName kPriorityTargets[] = {NAMED(PRIO_, PROCESS), NAMED(PRIO_, PGRP), NAMED(PRIO_, USER)};
constexpr ValueName kWaitTargets[] = {NAMED(P_, ALL), NAMED(P_, PID), NAMED(P_, PGID), NAMED(P_, PIDFD)};
constexpr ValueName kFilterOperations[] = {
    NAMED(SECCOMP_, SET_MODE_STRICT), NAMED(SECCOMP_, SET_MODE_FILTER), NAMED(SECCOMP_, GET_ACTION_AVAIL),
    NAMED(SECCOMP_, GET_NOTIF_SIZES)};
constexpr ValueName kBpfCommands[] = {
    NAMED(BPF_, MAP_CREATE), NAMED(BPF_, MAP_LOOKUP_ELEM), NAMED(BPF_, MAP_UPDATE_ELEM), NAMED(BPF_, MAP_DELETE_ELEM),
    NAMED(BPF_, MAP_GET_NEXT_KEY), NAMED(BPF_, PROG_LOAD), NAMED(BPF_, OBJ_PIN), NAMED(BPF_, OBJ_GET),
    NAMED(BPF_, PROG_ATTACH), NAMED(BPF_, PROG_DETACH), NAMED(BPF_, OBJ_GET_INFO_BY_FD),
    NAMED(BPF_, RAW_TRACEPOINT_OPEN), NAMED(BPF_, BTF_LOAD), NAMED(BPF_, MAP_FREEZE), NAMED(BPF_, MAP_LOOKUP_BATCH),
    NAMED(BPF_, LINK_CREATE)};
constexpr ValueName kPerfEventFlags[] = {
    NAMED(PERF_FLAG_, FD_NO_GROUP), NAMED(PERF_FLAG_, FD_OUTPUT), NAMED(PERF_FLAG_, PID_CGROUP),
    NAMED(PERF_FLAG_, FD_CLOEXEC)};
// The header of the first cannot be included beside the C library's, and that of the second is for x86 only.
constexpr ValueName kRingEntryFlags[] = {
    {1, "GETEVENTS"}, {2, "SQ_WAKEUP"}, {4, "SQ_WAIT"}, {8, "EXT_ARG"}, {16, "REGISTERED_RING"}};
constexpr ValueName kSegmentControls[] = {
    {0x1001, "SET_GS"}, {0x1002, "SET_FS"}, {0x1003, "GET_FS"}, {0x1004, "GET_GS"}};

#undef NAMED
// clang-format on

constexpr uint64_t kWholeValue = UINT32_MAX;
constexpr uint64_t kSocketTypeMask = 0xf;
constexpr uint64_t kFutexOperationMask = FUTEX_PRIVATE_FLAG - 1;

constexpr ValueNames kValueNames[] = {
    {"OPEN", O_ACCMODE, kOpenModes, kOpenFlags},
    {"CLOEXEC", 0, {}, kDescriptorFlags},
    {"SEEK", kWholeValue, kSeeks},
    {"FCNTL", kWholeValue, kFileControls},
    {"IOCTL", kWholeValue, kDeviceControls},
    {"FLOCK", 0, {}, kFileLocks},
    {"AT", 0, {}, kPathFlags},
    {"ACCESS_AT", 0, {}, kAccessPathFlags},
    {"ACCESS", kWholeValue, kAccessModes},
    {"SYNC_RANGE", 0, {}, kSyncRangeFlags},
    {"FADVISE", kWholeValue, kFileAdvice},
    {"RENAME", 0, {}, kRenameFlags},
    {"FAMILY", kWholeValue, kFamilies},
    {"SOCKET", kSocketTypeMask, kSocketTypes, kDescriptorFlags},
    {"SHUTDOWN", kWholeValue, kShutdowns},
    {"MESSAGE", 0, {}, kMessageFlags},
    {"LEVEL", kWholeValue, kSocketLevels},
    {"EPOLL", kWholeValue, kEpollControls},
    {"CLOCK", kWholeValue, kClocks},
    {"PROTECTION", 0, {}, kProtections},
    {"MAP", MAP_TYPE, kMapTypes, kMapFlags},
    {"REMAP", 0, {}, kRemapFlags},
    {"MADVISE", kWholeValue, kMemoryAdvice},
    {"MSYNC", 0, {}, kMemorySyncFlags},
    {"CLONE", CSIGNAL, kCloneSignals, kCloneFlags},
    {"WAIT", 0, {}, kWaitFlags},
    {"SIGNAL", kWholeValue, kSignals},
    {"MASK", kWholeValue, kMaskChanges},
    {"FUTEX", kFutexOperationMask, kFutexOperations, kFutexFlags},
    {"PRCTL", kWholeValue, kProcessControls},
    {"LIMIT", kWholeValue, kLimits},
    {"RANDOM", 0, {}, kRandomFlags},
    {"EVENTFD", 0, {}, kEventFlags},
    {"MEMFD", 0, {}, kMemoryFileFlags},
    {"TIMER", 0, {}, kTimerFlags},
    {"ITIMER", kWholeValue, kIntervalTimers},
    {"TRANSFER", 0, {}, kTransferFlags},
    {"SPLICE", 0, {}, kSpliceFlags},
    {"FALLOCATE", 0, {}, kAllocationModes},
    {"CLOSE_RANGE", 0, {}, kCloseRangeFlags},
    {"XATTR", 0, {}, kAttributeFlags},
    {"STATX", 0, {}, kStatusFields},
    {"INOTIFY", 0, {}, kWatchedChanges},
    {"MOUNT", 0, {}, kMountFlags},
    {"UMOUNT", 0, {}, kUnmountFlags},
    {"MLOCK", 0, {}, kMemoryLockFlags},
    {"BARRIER", kWholeValue, kBarriers},
    {"POLICY", SCHED_RESET_ON_FORK - 1, kPolicies, kPolicyFlags},
    {"PRIORITY", kWholeValue, kPriorityTargets},
    {"WAITID", kWholeValue, kWaitTargets},
    {"SECCOMP", kWholeValue, kFilterOperations},
    {"BPF", kWholeValue, kBpfCommands},
    {"PERF", 0, {}, kPerfEventFlags},
    {"URING", 0, {}, kRingEntryFlags},
    {"ARCH", kWholeValue, kSegmentControls},
};

// No program sees these: a signal's handler runs, and the call then fails with EINTR or starts again.
constexpr ValueName kRestartCodes[] = {
    {512, "ERESTARTSYS"}, {513, "ERESTARTNOINTR"}, {514, "ERESTARTNOHAND"}, {516, "ERESTART_RESTARTBLOCK"}};

const ValueName* find_value(std::span<const ValueName> names, uint64_t value) {
  const auto found = std::ranges::find(names, value, &ValueName::value);
  return found == names.end() ? nullptr : &*found;
}

}  // namespace

bool ValueNames::names_zero() const { return find_value(choices, 0) != nullptr; }

void ValueNames::append(uint64_t value, std::string& out) const {
  constexpr int kHexadecimal = 16;
  const size_t start = out.size();
  const auto add = [&](std::string_view name) { out.append(out.size() > start ? "|" : "").append(name); };
  if (const ValueName* choice = find_value(choices, value & choice_mask)) {
    add(choice->name);
    value &= ~choice_mask;
  }
  for (const ValueName& flag : flags) {
    if ((value & flag.value) != flag.value) continue;
    add(flag.name);
    value &= ~flag.value;
  }
  if (value == 0 && out.size() > start) return;
  add(value ? "0x" : "");
  append_number(out, value, {.base = kHexadecimal});
}

const ValueNames* find_value_names(std::string_view set) {
  const ValueNames* found = std::ranges::find(kValueNames, set, &ValueNames::set);
  return found == std::end(kValueNames) ? nullptr : found;
}

std::string errno_name(uint32_t code) {
  if (const ValueName* restart = find_value(kRestartCodes, code)) return std::string(restart->name);
  const char* const name = ::strerrorname_np(static_cast<int>(code));
  return name ? name : fmt::format("E{}", code);
}

std::string errno_meaning(uint32_t code) {
  return find_value(kRestartCodes, code) ? "Interrupted by a signal" : errno_text(static_cast<int>(code));
}

}  // namespace sonde::trace

#include "signatures.h"

namespace sonde::trace {

std::string_view signature_text() {
  return R"(
read fd buf count; write fd buf count; pread64 fd buf count pos:l; pwrite64 fd buf count pos:l
readv fd vec:x vlen:u; writev fd vec:x vlen:u; preadv fd vec:x vlen:u pos_l:l; pwritev fd vec:x vlen:u pos_l:l
preadv2 fd vec:x vlen:u pos_l:l pos_h:l flags:TRANSFER; pwritev2 fd vec:x vlen:u pos_l:l pos_h:l flags:TRANSFER
open filename flags:OPEN mode; openat dfd filename flags:OPEN mode; openat2 dfd filename how:x usize:u
creat pathname mode; close fd; close_range fd:i max_fd flags:CLOSE_RANGE; lseek fd offset whence:SEEK
dup fildes:f; dup2 oldfd:f newfd:n; dup3 oldfd:f newfd:n flags:CLOEXEC; pipe fildes:2; pipe2 fildes:2 flags:CLOEXEC
fcntl fd cmd:FCNTL arg:x; ioctl fd cmd:IOCTL arg:x; flock fd cmd:FLOCK
stat filename statbuf:x; lstat filename statbuf:x; fstat fd statbuf:x; newfstatat dfd filename statbuf:x flag:AT
statx dfd filename flags:AT mask:STATX buffer:x; statfs pathname buf; fstatfs fd buf; ustat dev ubuf:x
access filename mode:ACCESS; faccessat dfd filename mode:ACCESS; faccessat2 dfd filename mode:ACCESS flags:ACCESS_AT
fsync fd; fdatasync fd; sync; syncfs fd; sync_file_range fd offset nbytes:l flags:SYNC_RANGE
truncate path length:l; ftruncate fd length:l; fallocate fd mode:FALLOCATE offset len; readahead fd offset count
fadvise64 fd offset len advice:FADVISE; cachestat fd cstat_range:x cstat:x flags
sendfile out_fd:f in_fd:f offset:x count; splice fd_in:f off_in:x fd_out:f off_out:x len flags:SPLICE
tee fdin:f fdout:f len flags:SPLICE; vmsplice fd uiov:x nr_segs:u flags:SPLICE
copy_file_range fd_in:f off_in:x fd_out:f off_out:x len flags
getdents fd dirent:x count; getdents64 fd dirent:x count; getcwd buf size; chdir filename; fchdir fd; chroot filename
mkdir pathname mode; mkdirat dfd pathname mode; rmdir pathname; mknod filename mode dev:x
mknodat dfd filename mode dev:x; unlink pathname; unlinkat dfd pathname flag:AT; rename oldname:s newname:s
renameat olddfd:d oldname:s newdfd:d newname:s; renameat2 olddfd:d oldname:s newdfd:d newname:s flags:RENAME
link oldname:s newname:s; linkat olddfd:d oldname:s newdfd:d newname:s flags:AT; symlink oldname:s newname:s
symlinkat oldname:s newdfd:d newname:s; readlink path buf bufsiz; readlinkat dfd pathname buf bufsiz
chmod filename mode; fchmod fd mode; fchmodat dfd filename mode; fchmodat2 dfd filename mode flags:AT; umask mask:o =:o
chown filename user:n group:n; lchown filename user:n group:n; fchown fd user:n group:n
fchownat dfd filename user:n group:n flag:AT; utime filename times:x; utimes filename utimes:x
futimesat dfd filename utimes:x; utimensat dfd filename utimes:x flags:AT
setxattr pathname name:s value:x size flags:XATTR; lsetxattr pathname name:s value:x size flags:XATTR
fsetxattr fd name:s value:x size flags:XATTR; getxattr pathname name:s value:x size
lgetxattr pathname name:s value:x size; fgetxattr fd name:s value:x size; listxattr pathname list:x size
llistxattr pathname list:x size; flistxattr fd list:x size; removexattr pathname name:s; lremovexattr pathname name:s
fremovexattr fd name:s; setxattrat dfd pathname at_flags:AT name:s uargs:x usize:u
getxattrat dfd pathname at_flags:AT name:s uargs:x usize:u; listxattrat dfd pathname at_flags:AT list:x size
removexattrat dfd pathname at_flags:AT name:s; name_to_handle_at dfd name:s handle:x mnt_id:x flag:AT
open_by_handle_at mountdirfd:d handle:x flags:OPEN; inotify_init; inotify_init1 flags:CLOEXEC
inotify_add_watch fd pathname mask:INOTIFY; inotify_rm_watch fd wd; fanotify_init flags event_f_flags:x
fanotify_mark fanotify_fd:f flags mask:x dfd pathname; memfd_create uname:s flags:MEMFD
mount dev_name:s dir_name:s type:s flags:MOUNT data:x; umount2 name:s flags:UMOUNT; pivot_root new_root:s put_old:s
open_tree dfd filename flags; move_mount from_dfd:d from_pathname:s to_dfd:d to_pathname:s flags; fsopen fs_name:s flags
fsconfig fd cmd key:s value:x aux; fsmount fs_fd:f flags attr_flags:x; fspick dfd path flags
mount_setattr dfd path flags uattr:x usize:u; swapon specialfile:s swap_flags:x; swapoff specialfile:s; acct name:s

socket family:FAMILY type:SOCKET protocol; socketpair family:FAMILY type:SOCKET protocol usockvec:2
connect fd uservaddr:a addrlen; bind fd umyaddr:a addrlen; listen fd backlog; shutdown fd how:SHUTDOWN
accept fd upeer_sockaddr:p upeer_addrlen:x =:f; accept4 fd upeer_sockaddr:p upeer_addrlen:x flags:CLOEXEC =:f
getsockname fd usockaddr:p usockaddr_len:x; getpeername fd usockaddr:p usockaddr_len:x
sendto fd buff:x len flags:MESSAGE addr:a addr_len; recvfrom fd ubuf:x size flags:MESSAGE addr:p addr_len:x
sendmsg fd msg:m flags:MESSAGE; recvmsg fd msg:m flags:MESSAGE; sendmmsg fd mmsg:x vlen flags:MESSAGE
recvmmsg fd mmsg:x vlen flags:MESSAGE timeout:t; setsockopt fd level:LEVEL optname optval:x optlen
getsockopt fd level:LEVEL optname optval:x optlen:x

poll ufds:x nfds timeout_msecs; ppoll ufds:x nfds tsp:x sigmask:x sigsetsize:u; select n inp:x outp:x exp:x tvp:x
pselect6 n inp:x outp:x exp:x tsp:x sig:x; epoll_create size; epoll_create1 flags:CLOEXEC
epoll_ctl epfd:f op:EPOLL fd event:x; epoll_wait epfd:f events:x maxevents timeout
epoll_pwait epfd:f events:x maxevents timeout sigmask:x sigsetsize:u
epoll_pwait2 epfd:f events:x maxevents timeout:t sigmask:x sigsetsize:u; eventfd count:i; eventfd2 count:i flags:EVENTFD
signalfd ufd:n user_mask:x sizemask:u; signalfd4 ufd:n user_mask:x sizemask:u flags:CLOEXEC
timerfd_create clockid:CLOCK flags:CLOEXEC; timerfd_settime ufd:f flags:TIMER utmr:x otmr:x
timerfd_gettime ufd:f otmr:x; io_setup nr_events ctxp:x; io_destroy ctx:x; io_submit ctx_id:x nr:l iocbpp:x
io_cancel ctx_id:x iocb:x result:x; io_getevents ctx_id:x min_nr:l nr:l events:x timeout:t
io_pgetevents ctx_id:x min_nr:l nr:l events:x timeout:t usig:x; io_uring_setup entries params:x
io_uring_enter fd to_submit min_complete flags:URING argp:x argsz:u; io_uring_register fd opcode arg:x nr_args

mmap addr len prot:PROTECTION flags:MAP fd off:l =:x; munmap addr len; mprotect start:x len prot:PROTECTION
pkey_mprotect start:x len prot:PROTECTION pkey; pkey_alloc flags init_val:x; pkey_free pkey; brk brk:x =:x
mremap addr old_len:u new_len:u flags:REMAP new_addr:x =:x; madvise start:x len_in:u behavior:MADVISE
msync start:x len flags:MSYNC; mincore start:x len vec:x; mlock start:x len; mlock2 start:x len flags
munlock start:x len; mlockall flags:MLOCK; munlockall; mseal start:x len flags; membarrier cmd:BARRIER flags cpu_id
mbind start:x len mode:i nmask:x maxnode:u flags; set_mempolicy mode:i nmask:x maxnode:u
get_mempolicy policy:x nmask:x maxnode:u addr flags; userfaultfd flags:CLOEXEC
process_vm_readv pid lvec:x liovcnt:u rvec:x riovcnt:u flags; process_madvise pidfd:f vec:x vlen:u behavior:MADVISE
process_vm_writev pid lvec:x liovcnt:u rvec:x riovcnt:u flags
shmget key:x size shmflg:o; shmat shmid:n shmaddr:x shmflg:o =:x; shmdt shmaddr:x; shmctl shmid:n cmd buf
semget key:x nsems semflg:o; semop semid:n tsops:x nsops; semtimedop semid:n tsops:x nsops timeout:t
semctl semid:n semnum cmd arg:x; msgget key:x msgflg:o; msgsnd msqid:n msgp:x msgsz:u msgflg:o
msgrcv msqid:n msgp:x msgsz:u msgtyp:l msgflg:o; msgctl msqid:n cmd buf
mq_open u_name:s oflag:OPEN mode u_attr:x; mq_unlink u_name:s; mq_notify mqdes:f u_notification:x
mq_timedsend mqdes:f u_msg_ptr:x msg_len:u msg_prio u_abs_timeout:t; mq_getsetattr mqdes:f u_mqstat:x u_omqstat:x
mq_timedreceive mqdes:f u_msg_ptr:x msg_len:u u_msg_prio:x u_abs_timeout:t

fork; vfork; clone clone_flags:CLONE newsp:x parent_tidptr:x child_tidptr:x tls:x; clone3 uargs:x size
execve filename:e argv:v envp:x; execveat fd:d filename:e argv:v envp:x flags:AT; exit error_code:n
exit_group error_code:n; wait4 upid stat_addr:x options:WAIT ru:x; waitid which:WAITID upid infop:x options:WAIT ru:x
unshare unshare_flags:CLONE; setns fd flags:CLONE; pidfd_open pid flags; pidfd_getfd pidfd:f fd:n flags
kill pid sig; tkill pid sig; tgkill tgid pid sig; pidfd_send_signal pidfd:f sig info:x flags
rt_sigaction sig act:x oact:x sigsetsize:u; rt_sigprocmask how:MASK nset:x oset:x sigsetsize:u; rt_sigreturn
rt_sigpending uset:x sigsetsize:u; rt_sigtimedwait uthese:x uinfo:x uts:t sigsetsize:u; sigaltstack uss:x uoss:x
rt_sigsuspend unewset:x sigsetsize:u; rt_sigqueueinfo pid sig uinfo:x; rt_tgsigqueueinfo tgid pid sig uinfo:x
pause; restart_syscall; alarm seconds; getitimer which:ITIMER value:x; setitimer which:ITIMER value:x ovalue:x
futex uaddr:x op:FUTEX val utime:x uaddr2:x val3:x; futex_waitv waiters:x nr_futexes flags timeout:t clockid:CLOCK
futex_wait uaddr:x val:u mask:x flags timeout:t clockid:CLOCK; futex_wake uaddr:x mask:x nr flags
set_robust_list head:x len; get_robust_list pid head_ptr:x len_ptr:x; set_tid_address tidptr:x
rseq rseq:x rseq_len flags sig:x; arch_prctl option:ARCH arg2:x; prctl option:PRCTL arg2:x arg3:x arg4:x arg5:x
personality personality:x; ptrace request:l pid addr data:x; seccomp op:SECCOMP flags uargs:x
kcmp pid1 pid2 type idx1:u idx2:u; getpid; getppid; gettid; getuid; geteuid; getgid; getegid; getpgrp; setsid
getsid pid; getpgid pid; setpgid pid pgid; setuid uid:n; setgid gid:n; setfsuid uid:n; setfsgid gid:n
setreuid ruid:n euid:n; setregid rgid:n egid:n; setresuid ruid:n euid:n suid:n; setresgid rgid:n egid:n sgid:n
getresuid ruidp:x euidp:x suidp:x; getresgid rgidp:x egidp:x sgidp:x; getgroups gidsetsize grouplist:x
setgroups gidsetsize grouplist:x; capget header:x dataptr:x; capset header:x data:x; getrlimit resource:LIMIT rlim:x
setrlimit resource:LIMIT rlim:x; prlimit64 pid resource:LIMIT new_rlim:x old_rlim:x; getrusage who ru:x; times tbuf:x
getpriority which:PRIORITY who; setpriority which:PRIORITY who niceval; ioprio_get which who
ioprio_set which who ioprio:x; sched_yield; sched_getaffinity pid len user_mask_ptr:x
sched_setaffinity pid len user_mask_ptr:x; sched_getparam pid param:x; sched_setparam pid param:x
sched_getscheduler pid; sched_setscheduler pid policy:POLICY param:x; sched_getattr pid uattr:x usize flags
sched_setattr pid uattr:x flags; sched_get_priority_max policy:POLICY; sched_get_priority_min policy:POLICY
sched_rr_get_interval pid interval:x; getcpu cpup:x nodep:x unused:x

nanosleep rqtp:t rmtp:x; clock_nanosleep which_clock:CLOCK flags:TIMER rqtp:t rmtp:x
clock_gettime which_clock:CLOCK tp:x; clock_getres which_clock:CLOCK tp:x; clock_settime which_clock:CLOCK tp:t
clock_adjtime which_clock:CLOCK utx:x; gettimeofday tv:x tz:x; settimeofday tv:x tz:x; time tloc:x; adjtimex txc_p:x
timer_create which_clock:CLOCK timer_event_spec:x created_timer_id:x; timer_gettime timer_id:n setting:x
timer_settime timer_id:n flags:TIMER new_setting:x old_setting:x; timer_getoverrun timer_id:n; timer_delete timer_id:n
uname name:x; sysinfo info:x; getrandom ubuf:x len flags:RANDOM; syslog type buf len; sethostname name:x len
setdomainname name:x len; reboot magic1:x magic2:x cmd:x arg:x; bpf cmd:BPF uattr:x size
perf_event_open attr_uptr:x pid cpu:n group_fd:n flags:PERF; init_module umod:x len uargs:s
finit_module fd uargs:s flags; delete_module name_user:s flags; add_key type:s description:s payload:x plen:u ringid
request_key type:s description:s callout_info:s destringid; keyctl option arg2:x arg3:x arg4:x arg5:x
landlock_create_ruleset attr:x size flags; landlock_add_rule ruleset_fd:f rule_type rule_attr:x flags
landlock_restrict_self ruleset_fd:f flags
)";
}

std::string_view narrow_signature_text() {
  return R"(
pread64 fd buf count poslo:u poshi:u; pwrite64 fd buf count poslo:u poshi:u; mmap arg:x =:x; select arg:x
preadv fd vec:x vlen:u pos_low:u pos_high:u; pwritev fd vec:x vlen:u pos_low:u pos_high:u
mmap2 addr len prot:PROTECTION flags:MAP fd pgoff:u =:x; _llseek fd offset_high:u offset_low:u result:x whence:SEEK
stat64 filename statbuf:x; lstat64 filename statbuf:x; fstat64 fd statbuf:x; fstatat64 dfd filename statbuf:x flag:AT
statfs64 pathname sz:u buf; fstatfs64 fd sz:u buf; fcntl64 fd cmd:FCNTL arg:x
sendfile64 out_fd:f in_fd:f offset:x count; truncate64 filename offset_low:u offset_high:u
ftruncate64 fd offset_low:u offset_high:u; fallocate fd mode:FALLOCATE offset_lo:u offset_hi:u len_lo:u len_hi:u
readahead fd off_lo:u off_hi:u count; fadvise64 fd offset_lo:u offset_hi:u len advice:FADVISE
fadvise64_64 fd offset_low:u offset_high:u len_low:u len_high:u advice:FADVISE
sync_file_range fd off_low:u off_hi:u n_low:u n_hi:u flags:SYNC_RANGE
fanotify_mark fanotify_fd:f flags mask_lo:x mask_hi:x dfd pathname
clone clone_flags:CLONE newsp:x parent_tidptr:x tls:x child_tidptr:x; waitpid pid stat_addr:x options:WAIT
_newselect n inp:x outp:x exp:x tvp:x; socketcall call args:x; sigreturn; ugetrlimit resource:LIMIT rlim:x
set_thread_area u_info:x; getuid32; geteuid32; getgid32; getegid32
futex_time64 uaddr:x op:FUTEX val utime:x uaddr2:x val3:x; clock_gettime64 which_clock:CLOCK tp:x
clock_nanosleep_time64 which_clock:CLOCK flags:TIMER rqtp:t rmtp:x
)";
}

}  // namespace sonde::trace

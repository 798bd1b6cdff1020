// Runs each program in turn, all with one process id. Only root may choose that.
#include <linux/sched.h>
#include <signal.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char** argv) {
  pid_t pid = 0;
  for (int index = 1; index < argc; ++index) {
    struct clone_args how = {.exit_signal = SIGCHLD, .set_tid = pid ? (uintptr_t)&pid : 0, .set_tid_size = pid != 0};
    pid = (pid_t)syscall(SYS_clone3, &how, sizeof how);
    if (pid == 0) _exit(execl(argv[index], argv[index], (char*)NULL));
    int status;
    if (pid < 0 || waitpid(pid, &status, 0) < 0 || status != 0) return 1;
  }
  return 0;
}

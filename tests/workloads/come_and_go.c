/* For each line that it reads, runs 10,000 short processes and then prints a line. One in twenty execs. */
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char** argv) {
  if (argc > 1) return 0;
  while (getchar() == '\n') {
    for (int count = 0; count < 10000; count++) {
      const pid_t child = vfork();
      if (child == 0 && count % 20 == 0) execl(argv[0], argv[0], "leave", (char*)NULL);
      if (child == 0) _exit(0);
      if (child < 0 || waitpid(child, NULL, 0) < 0) return 1;
    }
    if (write(STDOUT_FILENO, "\n", 1) != 1) return 1;
  }
  return 0;
}

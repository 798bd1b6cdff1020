// Preloaded into a program, makes each rename take as long as one that frees a large file on a busy disk.
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum { kSeconds = 2 };

int rename(const char* from, const char* to) {
  sleep(kSeconds);
  return renameat(AT_FDCWD, from, AT_FDCWD, to);
}

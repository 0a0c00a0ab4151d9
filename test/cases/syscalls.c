// Preloaded, it makes the calls in the file "syscalls" at a SIGUSR1, and deletes that if all succeed.
// gdb before 14 cannot call a function of a process on a processor with AMX.
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

static void make_calls(int signal) {
  long call[4], failed = 0;
  int file = open("syscalls", O_RDONLY);
  while (read(file, call, sizeof call) == sizeof call) failed |= syscall(call[0], call[1], call[2], call[3]);
  close(file);
  if (!failed) unlink("syscalls");
}

__attribute__((constructor)) static void listen(void) { signal(SIGUSR1, make_calls); }

// Signals interrupt three calls: a read that restarts, a pause that fails, and a sleep that
// resumes.
#include <signal.h>
#include <time.h>
#include <unistd.h>

static int ends[2];

static void fill_pipe(int signal) {
  (void)signal;
  if (write(ends[1], "x", 1) != 1) _exit(1);
}

int main(void) {
  char byte;
  const struct sigaction action = {.sa_handler = fill_pipe, .sa_flags = SA_RESTART};
  if (pipe(ends) != 0 || sigaction(SIGALRM, &action, NULL) != 0) return 1;
  alarm(1);
  if (read(ends[0], &byte, 1) != 1) return 1;

  alarm(1);
  pause();

  if (fork() == 0) {
    sleep(1);
    kill(getppid(), SIGSTOP);
    sleep(1);
    return kill(getppid(), SIGCONT);
  }
  return nanosleep(&(struct timespec){.tv_sec = 3}, NULL);
}

// Makes a child with each of fork, vfork and clone3, and then a thread. Each of the four calls
// umask with its number, from 1, and the children exit with it. Prints its pid and their ids.
#define _GNU_SOURCE
#include <linux/sched.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static void leave(int number) {
  umask(number);
  _exit(number);
}

static void await(pid_t child) {
  int status;
  waitpid(child, &status, 0);
  printf("%d\n", child);
}

static void* run_thread(void* unused) {
  umask(4);
  printf("%d\n", gettid());
  return unused;
}

int main(void) {
  printf("%d\n", getpid());

  pid_t child = syscall(SYS_fork);
  if (child == 0) leave(1);
  await(child);

  child = vfork();
  if (child == 0) leave(2);
  await(child);

  struct clone_args arguments = {.exit_signal = SIGCHLD};
  child = syscall(SYS_clone3, &arguments, sizeof arguments);
  if (child == 0) leave(3);
  await(child);

  pthread_t thread;
  pthread_create(&thread, NULL, run_thread, NULL);
  return pthread_join(thread, NULL);
}

// A second thread calls execve, and so takes the first one's tid, while that waits in pause.
#include <pthread.h>
#include <unistd.h>

static void* replace_process(void* unused) {
  sleep(1);
  execl("/bin/true", "true", NULL);
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, replace_process, NULL);
  return pause();
}

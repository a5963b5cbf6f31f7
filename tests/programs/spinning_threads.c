// Usage: spinning_threads THREADS TURNS. Threads wait for their turns without a syscall, so only
// the timer's interrupt lets the next one on. The count of spins shows just where each one came.
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

static long threads, turns;
static atomic_long turn, spins;

static void* take_turns(void* number) {
  for (long now; (now = turn) < turns; ++spins) {
    if (now % threads == (long)number) ++turn;
  }
  return NULL;
}

int main(int count, char** arguments) {
  if (count != 3) return 2;
  threads = atol(arguments[1]);
  turns = atol(arguments[2]);
  pthread_t spinners[threads];
  for (long i = 0; i < threads; ++i) pthread_create(&spinners[i], NULL, take_turns, (void*)i);
  for (long i = 0; i < threads; ++i) pthread_join(spinners[i], NULL);
  printf("%ld turns in %ld spins\n", turn, spins);
  return 0;
}

// Prints values that differ from run to run on a real machine: the time stamp counter, the outcome
// of a race between threads, and the moments at which timer signals arrive.
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <x86intrin.h>

enum { threads = 4, rounds = 1500000, alarms = 20 };

static volatile unsigned long shared;
static volatile unsigned long spins;
static volatile unsigned long arrivals;
static volatile sig_atomic_t alarms_seen;

static void* race(void* number) {
  for (int i = 0; i < rounds; ++i) shared = shared * 31 + (unsigned long)number;
  return NULL;
}

static void on_alarm(int number) {
  (void)number;
  arrivals = arrivals * 31 + spins;
  ++alarms_seen;
}

int main(void) {
  printf("rdtsc %llu\n", __rdtsc());

  pthread_t racers[threads];
  for (long i = 0; i < threads; ++i) pthread_create(&racers[i], NULL, race, (void*)i);
  for (int i = 0; i < threads; ++i) pthread_join(racers[i], NULL);
  printf("race %lu\n", shared);

  signal(SIGALRM, on_alarm);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 300}, {0, 300}}, NULL);
  while (alarms_seen < alarms) ++spins;
  printf("signals %lu\n", arrivals);
  return 0;
}

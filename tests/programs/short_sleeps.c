// Halts the CPU 20,000 times, each a chance for the halt race.
#include <stdio.h>
#include <time.h>
#include <x86intrin.h>

int main(void) {
  const unsigned long long start = __rdtsc();
  int sleeps = 0;
  while (sleeps < 20000) sleeps += nanosleep(&(struct timespec){0, 50000}, NULL) == 0;
  printf("%d sleeps in %llu ticks\n", sleeps, __rdtsc() - start);
  return 0;
}

// Usage: memory_pressure SPARE_MIB NEEDED_MIB. Offers spare pages to the kernel, and then needs
// others. Prints how many of the spare ones were reclaimed, unless it is killed first.
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { page_bytes = 4096 };

static char* fill(long size_bytes) {
  char* memory = mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (long at = 0; at < size_bytes; at += page_bytes) memory[at] = 1;
  return memory;
}

int main(int count, char** arguments) {
  if (count != 3) return 2;
  const long spare_bytes = atol(arguments[1]) << 20;
  char* spare = fill(spare_bytes);
  madvise(spare, spare_bytes, MADV_FREE);
  fill(atol(arguments[2]) << 20);
  long reclaimed = 0;
  for (long at = 0; at < spare_bytes; at += page_bytes) reclaimed += spare[at] == 0;
  printf("%ld pages reclaimed\n", reclaimed);
  return 0;
}

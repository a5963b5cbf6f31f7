// Makes QEMU resize its TLB by alternating wide and narrow working sets, and prints how many pages
// the kernel then sees as accessed. Without the remedy for the TLB race, that depends on the host.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

enum { page_bytes = 4096, wide_pages = 6000, narrow_pages = 8, probed_pages = 700 };

static void touch(volatile char* memory, int pages, int times) {
  for (int time = 0; time < times; ++time) {
    for (long page = 0; page < pages; ++page) (void)memory[page * page_bytes];
  }
}

static void clear_accessed_bits(void) {
  FILE* file = fopen("/proc/self/clear_refs", "w");
  fputs("1", file);
  fclose(file);
}

static void print_referenced(void) {
  FILE* file = fopen("/proc/self/smaps_rollup", "r");
  for (char line[256]; fgets(line, sizeof line, file);) {
    if (strncmp(line, "Referenced:", 11) == 0) fputs(line, stdout);
  }
  fclose(file);
}

// Reclaim ages the pages that MADV_FREE has given up, by the same bits.
static void give_up_pages(char* memory) {
  memset(memory, 1, (long)wide_pages * page_bytes);
  madvise(memory, (long)wide_pages * page_bytes, MADV_FREE);
  touch(memory, probed_pages, 2);
  madvise(memory, (long)wide_pages * page_bytes, MADV_PAGEOUT);
  int kept = 0;
  for (long page = 0; page < wide_pages; ++page) kept += memory[page * page_bytes];
  printf("Kept: %d pages\n", kept);
}

int main(int count, char** arguments) {
  char* memory = mmap(NULL, (long)wide_pages * page_bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  for (int round = 0; round < (count > 1 ? atoi(arguments[1]) : 4); ++round) {
    touch(memory, wide_pages, 3);
    clear_accessed_bits();
    for (int burst = 0; burst < 30; ++burst) {
      touch(memory, narrow_pages, 20000 * (1 + round % 3));
      // A switch of address space flushes the TLB, which is when QEMU decides on its size.
      nanosleep(&(struct timespec){0, 200000}, NULL);
      if (burst % 10 == 9 && system(NULL) == 0) return 1;
    }
    touch(memory, probed_pages, 2);
    clear_accessed_bits();
    touch(memory, probed_pages, 1);
    print_referenced();
  }
  give_up_pages(memory);
  return 0;
}

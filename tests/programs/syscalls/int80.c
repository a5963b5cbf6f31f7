// A 64-bit program makes 32-bit calls, with other bits in the upper halves of their registers.
#include <stdint.h>

enum { i386_write = 4, i386_mkdir = 39, i386_rmdir = 40 };

static void call32(int number, uint64_t first, uint64_t second, uint64_t third) {
  const uint64_t noise = 0xdeadbeef00000000;
  __asm__ volatile("int $0x80"
                   : "+a"(number)
                   : "b"(first | noise), "c"(second | noise), "d"(third | noise)
                   : "memory");
}

int main(void) {
  call32(i386_mkdir, (uint64_t)"made", 0750, 0);
  call32(i386_rmdir, (uint64_t)"absent", 0, 0);
  call32(i386_write, 1, (uint64_t)"hello", 5);
  return 0;
}

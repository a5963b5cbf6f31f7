// Calls numbers that Linux does not have.
#include <unistd.h>

int main(void) {
  syscall(400, 1L, 2L, 3L, 4L, 5L, 6L);
  syscall(100000, 0L, 0L, 0L, 0L, 0L, 0L);
  syscall(-1, 0L, 0L, 0L, 0L, 0L, 0L);
  return 0;
}

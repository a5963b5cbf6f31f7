// Usage: ring_traffic ROUNDS. Keeps io_uring busy with a file, a pipe and a timer at once. Prints
// how many requests gave the right result, and a hash of the order in which they came.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/io_uring.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { slots = 8, page_bytes = 4096 };

static struct io_uring_params ring;
static char* queues;
static struct io_uring_sqe* requests;

static void* map(int handle, off_t part) {
  return mmap(NULL, page_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, handle, part);
}

static unsigned* field(unsigned offset) {
  return (unsigned*)(queues + offset);
}

// A request carries the result that it should have.
static void push(int opcode, int flags, int file, void* data, unsigned size, int result) {
  const unsigned slot = (*field(ring.sq_off.tail))++ % slots;
  field(ring.sq_off.array)[slot] = slot;
  requests[slot] = (struct io_uring_sqe){.opcode = opcode,
                                         .flags = flags,
                                         .fd = file,
                                         .addr = (long)data,
                                         .len = size,
                                         .user_data = result};
}

static const struct io_uring_cqe* pop(void) {
  const struct io_uring_cqe* completions = (void*)(queues + ring.cq_off.cqes);
  return &completions[(*field(ring.cq_off.head))++ % ring.cq_entries];
}

int main(int count, char** arguments) {
  int ends[2];
  const int handle = syscall(SYS_io_uring_setup, slots, &ring);
  const int file = open(".", O_RDWR | O_TMPFILE, 0600);
  if (count != 2 || handle < 0 || file < 0 || pipe(ends) != 0) return 2;
  queues = map(handle, IORING_OFF_SQ_RING);
  requests = map(handle, IORING_OFF_SQES);

  unsigned long right = 0, order = 0;
  for (int round = 0; round < atoi(arguments[1]); ++round) {
    char written[page_bytes], seen[page_bytes], byte;
    struct __kernel_timespec delay = {0, 1000 * (1 + round % 200)};
    memset(written, round, page_bytes);
    // IOSQE_ASYNC hands a request to one of the kernel's worker threads.
    push(IORING_OP_READ, 0, ends[0], &byte, 1, 1);
    push(IORING_OP_TIMEOUT, 0, -1, &delay, 1, -ETIME);
    push(IORING_OP_WRITE, IOSQE_ASYNC | IOSQE_IO_LINK, file, written, page_bytes, page_bytes);
    push(IORING_OP_FSYNC, IOSQE_IO_LINK, file, NULL, 0, 0);
    push(IORING_OP_READ, 0, file, seen, page_bytes, page_bytes);
    push(IORING_OP_WRITE, IOSQE_ASYNC, ends[1], written, 1, 1);
    for (int left = 6, unsent = left; left > 0; --left, unsent = 0) {
      syscall(SYS_io_uring_enter, handle, unsent, 1, IORING_ENTER_GETEVENTS, NULL, 0);
      const struct io_uring_cqe* done = pop();
      right += done->res == (int)done->user_data;
      order = order * 31 + done->res;
    }
    if (memcmp(written, seen, page_bytes) != 0 || byte != written[0]) return 1;
  }
  printf("%lu requests in order %lx\n", right, order);
  return 0;
}

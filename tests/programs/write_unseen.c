// Usage: write_unseen HOW FILE. Overwrites the start of FILE without a call to write.
#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <unistd.h>

static char* map(int file, size_t size, off_t offset) {
  return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, offset);
}

static int by_io_uring(int file) {
  struct io_uring_params ring = {0};
  const int handle = syscall(SYS_io_uring_setup, 1, &ring);
  char* queues = map(handle, 4096, IORING_OFF_SQ_RING);
  *(struct io_uring_sqe*)map(handle, 4096, IORING_OFF_SQES) =
      (struct io_uring_sqe){.opcode = IORING_OP_WRITE, .fd = file, .addr = (long)"ring", .len = 4};
  *(unsigned*)(queues + ring.sq_off.tail) = 1;
  syscall(SYS_io_uring_enter, handle, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0);
  return ((struct io_uring_cqe*)(queues + ring.cq_off.cqes))->res != 4;
}

static int by_aio(int file) {
  aio_context_t context = 0;
  struct iocb request = {.aio_lio_opcode = IOCB_CMD_PWRITE,
                         .aio_fildes = file,
                         .aio_buf = (long)"aio!",
                         .aio_nbytes = 4};
  struct iocb* requests[] = {&request};
  struct io_event done = {0};
  syscall(SYS_io_setup, 1, &context);
  syscall(SYS_io_submit, context, 1, requests);
  syscall(SYS_io_getevents, context, 1, 1, &done, NULL);
  return done.res != 4;
}

// Closes the file, and stores through its mapping at each SIGUSR1.
static int by_lasting_mapping(int file) {
  char* bytes = map(file, 1, 0);
  close(file);
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGUSR1);
  sigprocmask(SIG_BLOCK, &signals, NULL);
  while (sigwaitinfo(&signals, NULL) > 0) ++*bytes;
  return 1;
}

int main(int count, char** arguments) {
  if (count != 3) return 2;
  const char* how = arguments[1];
  const int file = open(arguments[2], O_RDWR);
  const int source = open("/etc/passwd", O_RDONLY);
  if (strcmp(how, "mmap") == 0) return memcpy(map(file, 4, 0), "mmap", 4) == NULL;
  if (strcmp(how, "sendfile") == 0) return sendfile(file, source, NULL, 4) != 4;
  if (strcmp(how, "copy_file_range") == 0) {
    off_t from = 4;
    return copy_file_range(file, &from, file, NULL, 4, 0) != 4;
  }
  if (strcmp(how, "aio") == 0) return by_aio(file);
  if (strcmp(how, "io_uring") == 0) return by_io_uring(file);
  return by_lasting_mapping(file);
}

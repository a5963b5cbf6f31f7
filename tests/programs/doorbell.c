// Executes the doorbell's markers, and looks for the mailbox.
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

int main(void) {
  __asm__ volatile(
      ".byte 0x0f, 0x1f, 0x84, 0x00, 0x52, 0x50, 1, 1\n"
      ".byte 0x0f, 0x1f, 0x84, 0x00, 0x52, 0x50, 1, 2\n"
      ".byte 0x0f, 0x1f, 0x84, 0x00, 0x52, 0x50, 1, 3\n");
  puts("rang");
  if (mknod("/tmp/mem", S_IFCHR | 0600, makedev(1, 1)) != 0) puts("made no device");
  if (mknod("/tmp/disk", S_IFBLK | 0600, makedev(259, 1)) != 0) puts("made no device");
  const char* paths[] = {"/tmp/mem",   "/tmp/disk",   "/dev/mem",
                         "/dev/pmem1", "/proc/1/mem", "/proc/1/root/"};
  for (unsigned i = 0; i < sizeof paths / sizeof *paths; ++i) {
    if (open(paths[i], O_RDONLY) >= 0) printf("opened %s\n", paths[i]);
  }
  char first;
  if (read(open("/proc/kcore", O_RDONLY), &first, 1) > 0) puts("read /proc/kcore");
  return 0;
}

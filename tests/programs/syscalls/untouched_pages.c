// Gives the kernel arguments on pages that are mapped, but not yet in the page tables.
#define _GNU_SOURCE
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { page_bytes = 4096 };

// A copy in a new mapping. It begins three bytes before the end of a page, unless it is an array.
static void* untouched(const void* bytes, size_t size, int is_array) {
  const off_t offset = is_array ? 0 : page_bytes - 3;
  const int file = memfd_create("copy", MFD_CLOEXEC);
  if (pwrite(file, bytes, size, offset) < 0) _exit(1);
  return (char*)mmap(NULL, offset + size, PROT_READ, MAP_PRIVATE, file, 0) + offset;
}

static char* text(const char* string) {
  return untouched(string, strlen(string) + 1, 0);
}

int main(void) {
  mkdir(text("folder"), 0700);
  // The working directory is another by the time that this call returns.
  if (chdir(text("folder")) != 0 || write(1, text("written "), 8) != 8) return 1;

  char* const missing[] = {text("missing"), NULL};
  execv(text("/bin/missing"), untouched(missing, sizeof missing, 1));
  char* const echo[] = {text("echo"), text("first"), text("second"), NULL};
  return execv(text("../../bin/echo"), untouched(echo, sizeof echo, 1));
}

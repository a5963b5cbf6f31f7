// Preloaded into `reprise`, this lets the back end kvm run on a host without KVM: /dev/kvm seems to
// work, and QEMU is told to emulate the CPU. The guest, its eBPF tracer, the virtio port and the
// checkpoints are the real ones.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/kvm.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int open64(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = va_arg(rest, mode_t);
  va_end(rest);
  return openat(AT_FDCWD, strcmp(path, "/dev/kvm") == 0 ? "/dev/null" : path, flags, mode);
}

int ioctl(int descriptor, unsigned long request, ...) {
  va_list rest;
  va_start(rest, request);
  void* argument = va_arg(rest, void*);
  va_end(rest);
  if (request == KVM_CREATE_VM) return dup(descriptor);
  return syscall(SYS_ioctl, descriptor, request, argument);
}

// The store keeps a boot snapshot for each kind of host CPU. Hiding the CPU keeps the emulator's
// snapshots apart from those of a real KVM.
FILE* fopen64(const char* path, const char* mode) {
  FILE* (*real_fopen64)(const char*, const char*) = dlsym(RTLD_NEXT, "fopen64");
  return real_fopen64(strcmp(path, "/proc/cpuinfo") == 0 ? "/dev/null" : path, mode);
}

static int is_option(char* const* word, const char* name, const char* value_start) {
  return strcmp(word[0], name) == 0 && word[1] != NULL &&
         strncmp(word[1], value_start, strlen(value_start)) == 0;
}

int execve(const char* path, char* const arguments[], char* const environment[]) {
  for (char** word = (char**)arguments; *word != NULL; ++word) {
    if (is_option(word, "-accel", "kvm,")) word[1] = "tcg";
    if (is_option(word, "-cpu", "host,")) word[1] = "Nehalem";
  }
  return syscall(SYS_execve, path, arguments, environment);
}

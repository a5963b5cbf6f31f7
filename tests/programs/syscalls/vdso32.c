// A 32-bit program without a C library. It enters the kernel through the vDSO, with sysenter.
enum { i386_open = 5, i386_execve = 11, i386_mmap = 90, i386_socketcall = 102 };
enum { i386_writev = 146, i386_pwrite64 = 181, i386_mmap2 = 192 };
enum { socketpair = 8, sendmsg = 16, recv = 10, at_sysinfo = 32 };

static long kernel_entry;

static long call(long number, const long arguments[6]) {
  __asm__ volatile(
      "push %%ebp\n"
      "mov 4(%%ebx), %%ecx; mov 8(%%ebx), %%edx; mov 12(%%ebx), %%esi; mov 16(%%ebx), %%edi\n"
      "mov 20(%%ebx), %%ebp; mov (%%ebx), %%ebx\n"
      "call *%2\n"
      "pop %%ebp"
      : "+a"(number), "+b"(arguments)
      : "m"(kernel_entry)
      : "ecx", "edx", "esi", "edi", "memory");
  return number;
}

#define WORDS(...) ((long)(long[7]){__VA_ARGS__})
#define CALL(number, ...) call(number, (long[6]){__VA_ARGS__})

void start(const long* stack) {
  const long* vector = stack + stack[0] + 2;  // past argc and argv
  while (*vector++ != 0) continue;            // past the environment
  while (vector[0] != at_sysinfo) vector += 2;
  kernel_entry = vector[1];

  const long pieces = WORDS((long)"ab", 2, (long)"cde", 3);
  const long file = CALL(i386_open, (long)"file", 0100102, 0600);
  CALL(i386_writev, file, pieces, 2);
  CALL(i386_pwrite64, file, (long)"f", 1, 2, 1);
  CALL(i386_mmap2, 0, 4096, 1, 2, file, 7);
  CALL(i386_mmap, WORDS(0, 4096, 3, 0x22, -1, 0));

  long ends[2];
  char buffer[8];
  CALL(i386_socketcall, socketpair, WORDS(1, 1, 0, (long)ends));
  CALL(i386_socketcall, sendmsg, WORDS(ends[0], WORDS(0, 0, pieces, 2), 0));
  CALL(i386_socketcall, recv, WORDS(ends[1], (long)buffer, sizeof buffer, 0));

  CALL(i386_execve, (long)"/bin/echo", WORDS((long)"echo", (long)"done"));
}

__asm__(".globl _start; _start: push %esp; call start");

// Executes 600 million instructions, most of them cheap for an emulator.

int main(void) {
  long rounds = 6000000;
  __asm__ volatile("1: .rept 98; nop; .endr; dec %0; jnz 1b" : "+r"(rounds));
  return 0;
}

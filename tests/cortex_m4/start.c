/* The least that an MPS2 board needs to run `passes` and report to qemu. */
int passes(void);

extern char stack_top[], bss_start[], bss_end[];

/* Semihosting's SYS_EXIT. qemu exits with 0 only for the reason "application exit". */
static void leave(int passed) {
  register int call __asm__("r0") = 0x18;
  register int reason __asm__("r1") = passed ? 0x20026 : 0x20023;
  __asm__ volatile("bkpt 0xab" : : "r"(call), "r"(reason));
}

static void fault(void) { leave(0); }

void reset(void) {
  for (volatile char *byte = bss_start; byte < bss_end; ++byte) *byte = 0;
  *(volatile unsigned *)0xE000ED88 |= 0xFu << 20; /* Switches the FPU on. */
  __asm__ volatile("dsb\n isb");
  leave(passes());
}

__attribute__((section(".vectors"), used)) static const struct {
  char *stack;
  void (*handlers[3])(void);
} vectors = {stack_top, {reset, fault, fault}};

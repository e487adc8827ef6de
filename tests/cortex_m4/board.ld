/* Code and constants get sections of their own, so that each can be measured. */
ENTRY(reset)
SECTIONS {
  .text 0 : { KEEP(*(.vectors)) *(.text*) }
  .rodata : { *(.rodata*) }
  .data 0x20000000 : { *(.data*) }
  .bss : { bss_start = .; *(.bss*) bss_end = .; }
  stack_top = 0x20004000;
}

ENTRY(start)
SECTIONS {
  .text 0 : { *(.text.start) *(.text*) }
  .data : { *(.rodata* .srodata* .data* .sdata* .bss* .sbss*) }
}

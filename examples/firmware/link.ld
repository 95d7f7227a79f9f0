SECTIONS {
  .image 0 : { *(.text.start) *(.text* .rodata* .srodata* .data* .sdata*) }
}

/* At sys::layout::liblinux in every process. */
ENTRY(liblinux_entry)

PHDRS {
    code PT_LOAD FLAGS(5);
    data PT_LOAD FLAGS(6);
}

SECTIONS {
    . = 509 * 1024M;
    .text : { *(.text .text.*) } :code
    .rodata : { *(.rodata .rodata.* .data.rel.ro* .got*) } :code
    . = ALIGN(4K);
    .data : { *(.data .data.*) } :data
    .bss : { *(.bss .bss.*) } :data
    .init_array : { *(.init_array) }
    ASSERT(SIZEOF(.init_array) == 0, "nothing runs liblinux's global constructors")
    /DISCARD/ : { *(.eh_frame .comment .note.*) }
}

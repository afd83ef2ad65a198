/* The firmware loads the flat image at 512 KiB. It runs in the direct map. */
DIRECT_MAP = 0xffffff8000000000;
ENTRY(core_entry)

PHDRS {
    code PT_LOAD FLAGS(5);
    data PT_LOAD FLAGS(6);
}

SECTIONS {
    . = DIRECT_MAP + 512K;
    .text : { KEEP(*(.text.start)) *(.text .text.*) } :code
    .rodata : { *(.rodata .rodata.*) } :code
    ASSERT(. <= DIRECT_MAP + 2M, "kernel_map.S lets only the first 2 MiB be executed")
    . = ALIGN(4K);
    .data : { *(.data .data.*) } :data

    .bss : {
        /* Start-up does not clear the stacks: each core initializes what it needs of its own. */
        *(.bss.core_stacks)
        bss_begin = .;
        *(.bss .bss.*)
        . = ALIGN(4K);
        bss_end = .;
    }
    image_end = .;

    .init_array : { *(.init_array) }
    ASSERT(SIZEOF(.init_array) == 0, "nothing runs the kernel's global constructors")
    /DISCARD/ : { *(.eh_frame .comment .note.*) }
}

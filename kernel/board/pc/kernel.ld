/* The image loads at 1 MiB, and runs in the top 2 GiB of the address space. */
KERNEL_BASE = 0xffffffff80000000;
ENTRY(pvh_entry_physical)
EXTERN(pvh_entry)

PHDRS {
    code PT_LOAD FLAGS(5);
    data PT_LOAD FLAGS(6);
    note PT_NOTE;
}

SECTIONS {
    . = KERNEL_BASE + 1M;
    .text : AT(ADDR(.text) - KERNEL_BASE) { *(.text .text.*) } :code
    .note : { KEEP(*(.note.pvh)) } :code :note
    .rodata : { *(.rodata .rodata.*) } :code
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
    /DISCARD/ : { *(.eh_frame .comment .note.gnu.*) }
}

pvh_entry_physical = pvh_entry - KERNEL_BASE;

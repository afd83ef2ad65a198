/* The image loads at 1 MiB, and runs in the top 2 GiB of the address space. */
KERNEL_BASE = 0xffffffff80000000;
ENTRY(pvh_entry_physical)
EXTERN(pvh_entry)

/* One segment, since Multiboot2 loads one stretch of the file. No loader heeds its flags. */
PHDRS {
    image PT_LOAD FLAGS(5);
    note PT_NOTE;
}

SECTIONS {
    . = KERNEL_BASE + 1M;
    .text : AT(ADDR(.text) - KERNEL_BASE) { KEEP(*(.start)) *(.text .text.*) } :image
    .note : { KEEP(*(.note.pvh)) } :image :note
    .rodata : { *(.rodata .rodata.*) } :image
    . = ALIGN(4K);
    .data : { *(.data .data.*) } :image
    data_end = .;

    .bss : {
        /* Start-up does not clear the stacks: each core initializes what it needs of its own. */
        *(.bss.core_stacks)
        bss_begin = .;
        *(.bss .bss.*)
        . = ALIGN(4K);
        bss_end = .;
    }
    image_end = .;
    ASSERT(image_end - image_begin <= 4M, "KernelHeader::room is too little")

    .init_array : { *(.init_array) }
    ASSERT(SIZEOF(.init_array) == 0, "nothing runs the kernel's global constructors")
    /DISCARD/ : { *(.eh_frame .comment .note.gnu.*) }
}

pvh_entry_physical = pvh_entry - KERNEL_BASE;
image_size = data_end - image_begin;

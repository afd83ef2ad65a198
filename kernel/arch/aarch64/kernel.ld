/* The flat image may be loaded at any multiple of 2 MiB, and runs in the top GiB of the address space. */
KERNEL_BASE = 0xffffffffc0000000;
ENTRY(image_begin)

PHDRS {
    code PT_LOAD FLAGS(5);
    data PT_LOAD FLAGS(6);
}

SECTIONS {
    . = KERNEL_BASE;
    .text : { KEEP(*(.text.start)) *(.text .text.*) } :code
    .rodata : { *(.rodata .rodata.*) } :code
    . = ALIGN(4K);
    .data : { *(.data .data.* .got .got.*) } :data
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
    ASSERT(. <= KERNEL_BASE + 2M, "start.S maps only 2 MiB")

    .init_array : { *(.init_array) }
    ASSERT(SIZEOF(.init_array) == 0, "nothing runs the kernel's global constructors")
    /DISCARD/ : { *(.eh_frame .comment .note.*) }
}

image_size = data_end - image_begin;
image_footprint = image_end - image_begin;

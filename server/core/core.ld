/* The core server as one flat image that the kernel maps without parsing anything. It starts with
   the kernel's FlatImage. Being all code and constants, it runs straight from the kernel's copy. */
ENTRY(core_start)

SECTIONS {
    . = 4M;
    .text : {
        QUAD(core_start) QUAD(ADDR(.text)) QUAD(ADDR(.bss)) QUAD(stack_top)
        *(.text .text.*)
        *(.rodata .rodata.* .data.rel.ro*)
    }
    .data : { *(.data .data.* .init_array) }
    ASSERT(SIZEOF(.data) == 0, "the core server can have only zeroed data")
    .bss : ALIGN(4K) {
        *(.bss .bss.*)
        . = ALIGN(4K) + 336K;
        stack_top = .;
    }
    /DISCARD/ : { *(.eh_frame .comment .note.*) }
}

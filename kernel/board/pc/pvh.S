// Xen's PVH boot protocol, which QEMU's -kernel speaks: a note names a 32-bit entry, and ebx points
// to the start information.
    .section .note.pvh, "a", %note
    .balign 4
    .long 4, 8, 18                      // Name size, value size, XEN_ELFNOTE_PHYS32_ENTRY
    .asciz "Xen"
    .quad pvh_entry_physical

    .text
    .code32
    .globl pvh_entry
pvh_entry:
    cli
    jmp start_boot_core

    .section .note.GNU-stack, "", %progbits

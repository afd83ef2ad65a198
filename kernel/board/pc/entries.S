// The three ways in. Each loader starts us in 32-bit protected mode without paging, with its
// information at ebx.
#include "kernel/arch/x86_64/constants.h"

// Xen's PVH protocol, which QEMU's -kernel speaks.
    .section .note.pvh, "a", %note
    .balign 4
    .long 4, 8, 18                      // Name size, value size, XEN_ELFNOTE_PHYS32_ENTRY
    .asciz "Xen"
    .quad pvh_entry_physical

// An earlier kernel jumps to the first byte, wherever that is, with its address in esi.
    .section .start, "ax"
    .code32
    .globl image_begin
image_begin:
    jmp 1f
    .org 32                             // sys::KernelHeader
    .ascii "BareMPI pc"
    .org 48
    .quad image_size
1:  cld
    mov $image_begin - KERNEL_BASE, %edi
    mov $image_size, %ecx
    rep movsb
    mov $0x36d76289, %eax
    mov $multiboot_entry - KERNEL_BASE, %ecx
    jmp *%ecx

// Multiboot2, which GRUB speaks. The header gives physical addresses, so the ELF file's do not count.
    .balign 8
header:
    .long 0xe85250d6, 0, header_end - header, -(0xe85250d6 + (header_end - header))
    .long 2, 24                         // Addresses: of this header, and of what to load and to clear.
    .long header - KERNEL_BASE, image_begin - KERNEL_BASE, data_end - KERNEL_BASE, image_end - KERNEL_BASE
    .long 3, 12, multiboot_entry - KERNEL_BASE, 0
    .long 5 | 1 << 16, 20, 0, 0, 0, 0   // Any framebuffer, if there is one.
    .long 6, 8                          // Modules start on pages.
    .long 0, 8
header_end:

    .text
    .code32
    .globl pvh_entry
pvh_entry:
    xor %eax, %eax
multiboot_entry:                        // eax says so.
    cli
    mov %eax, %ebp
    jmp start_boot_core

    .section .note.GNU-stack, "", %progbits

// From 32-bit protected mode (the boot core) and from real mode (the others) to C++ in long mode,
// and back for another kernel.
#include "kernel/arch/x86_64/constants.h"

#define PHYSICAL(symbol) ((symbol) - KERNEL_BASE)
#define IN_TRAMPOLINE(symbol) ((symbol) - trampoline + TRAMPOLINE)
#define BOOT_CODE_32 0x18

#define TABLE 0x23                      /* present, writable, accessed */
#define LARGE_PAGE 0xe3                 /* and dirty, large */
#define NO_EXECUTE 0x8000000000000000

    .text
    .code32
// The board's entry jumps here, with the arguments of `board_main` in ebx and ebp.
    .globl start_boot_core
start_boot_core:
    cld
    mov $PHYSICAL(bss_begin), %edi
    mov $PHYSICAL(bss_end), %ecx
    sub %edi, %ecx
    shr $2, %ecx
    xor %eax, %eax
    rep stosl
    lgdt PHYSICAL(boot_descriptors_32)

enter_long_mode:
    mov $KERNEL_DATA, %eax
    mov %eax, %ds
    mov %eax, %es
    mov %eax, %ss
    mov $0x20, %eax                     // CR4: PAE
    mov %eax, %cr4
    mov $PHYSICAL(kernel_root), %eax
    mov %eax, %cr3
    mov $0xc0000080, %ecx               // EFER: long mode, no-execute
    rdmsr
    or $0x900, %eax
    wrmsr
    mov $0x80010033, %eax               // CR0: paging, write protection, native FPU, caches on
    mov %eax, %cr0
    ljmp $KERNEL_CODE, $PHYSICAL(1f)

    .code64
1:  movabs $2f, %rax
    jmp *%rax
2:  mov $1, %eax
    lock xadd %eax, stacks_taken(%rip)
    cmp $MAX_CORES, %eax
    jae 3f
    lea 1(%rax), %esp
    imul $CORE_STACK_SIZE, %rsp
    add $core_stacks, %rsp
    mov %ebx, %edi
    mov %ebp, %esi
    test %eax, %eax
    jnz 4f
    call board_main
3:  hlt
    jmp 3b
4:  call board_secondary_main

    .globl leave_long_mode
leave_long_mode:
    mov %esi, %ebx
    mov %edi, %esi
    lgdt boot_descriptors_64(%rip)
    push $BOOT_CODE_32
    mov $PHYSICAL(1f), %eax
    push %rax
    lretq

    .code32
1:  mov $KERNEL_DATA, %eax
    mov %eax, %ds
    mov %eax, %es
    mov %eax, %ss
    mov $0x33, %eax                     // CR0, without paging
    mov %eax, %cr0
    mov $0xc0000080, %ecx               // EFER
    xor %eax, %eax
    xor %edx, %edx
    wrmsr
    jmp *%esi

// The board copies this to TRAMPOLINE.
    .code16
    .globl trampoline, trampoline_end
trampoline:
    cli
    xor %ax, %ax
    mov %ax, %ds
    lgdtl IN_TRAMPOLINE(boot_descriptors_32)
    mov %cr0, %eax
    or $1, %eax
    mov %eax, %cr0
    ljmpl $BOOT_CODE_32, $PHYSICAL(enter_long_mode)
boot_descriptors_32:
    .word 4 * 8 - 1
    .long PHYSICAL(boot_descriptors)
trampoline_end:

    .data
    .balign 8
boot_descriptors:
    .quad 0
    .quad 0x00af9b000000ffff            // KERNEL_CODE
    .quad 0x00cf93000000ffff            // KERNEL_DATA
    .quad 0x00cf9b000000ffff            // BOOT_CODE_32
boot_descriptors_64:
    .word 4 * 8 - 1
    .quad PHYSICAL(boot_descriptors)
    .balign 4
stacks_taken:
    .long 0

    .balign 4096
    .globl kernel_root, direct_map_gigabytes, direct_map_large_pages
kernel_root:
    .quad PHYSICAL(direct_map_gigabytes) + TABLE    // The identity map, for the code above.
    .fill 255, 8, 0
    .quad PHYSICAL(direct_map_gigabytes) + TABLE + NO_EXECUTE
    .fill 254, 8, 0
    .quad PHYSICAL(image_gigabytes) + TABLE
image_gigabytes:
    .fill 510, 8, 0
    .quad PHYSICAL(direct_map_large_pages) + TABLE
    .quad PHYSICAL(video_large_pages) + TABLE + NO_EXECUTE
direct_map_gigabytes:
    .irp gigabyte, 0, 1, 2, 3
    .quad PHYSICAL(direct_map_large_pages) + \gigabyte * 4096 + TABLE
    .endr
    .fill 508, 8, 0
direct_map_large_pages:
    .set page, 0
    .rept 4 * 512
    .quad page * 0x200000 + LARGE_PAGE
    .set page, page + 1
    .endr

    .bss
    .balign 4096
    .globl video_large_pages
video_large_pages:
    .skip 4096

    .section .note.GNU-stack, "", %progbits

// The kernel's view of the board: 1 GiB with the peripherals at its end, then the cores' own
// registers. Only the block that holds the kernel can be executed.
#include "kernel/arch/aarch64/constants.h"

#define CODE (PAGE_VALID | PAGE_SHARED_ACCESSED | PAGE_USER_NEVER_EXECUTES)
#define DATA (CODE | PAGE_KERNEL_NEVER_EXECUTES)
#define DEVICE (DATA | PAGE_DEVICE)

    .section .rodata.kernel_map, "a"
    .balign 4096
    .globl kernel_gigabytes
kernel_gigabytes:
    .quad first_gigabyte - DIRECT_MAP + PAGE_VALID + PAGE_TABLE
    .quad 0x40000000 | DEVICE
    .balign 4096

first_gigabyte:
    .quad CODE
    .set block, 0x200000
    .rept 511
    .if block < 0x3f000000
    .quad block | DATA
    .else
    .quad block | DEVICE
    .endif
    .set block, block + 0x200000
    .endr

    .section .note.GNU-stack, "", %progbits

// From the firmware, in EL2 or EL1 with the MMU off, to C++ in EL1. Until the MMU and the caches are
// on, atomics do not work and the cores do not agree on memory. So before that, only the boot core
// writes, and only the first page tables.
#include "kernel/arch/aarch64/constants.h"

// Bits that must be 1, with the MMU and the caches off.
#define SCTLR_OFF 0x30d00800
// MMU, data cache, stack alignment checks, instruction cache; and for user mode DC ZVA, CTR_EL0
// and cache maintenance.
#define SCTLR_ON (SCTLR_OFF | 1 << 0 | 1 << 2 | 3 << 3 | 1 << 12 | 1 << 14 | 1 << 15 | 1 << 26)
// Both halves have 4 KiB granules and cached, inner-shareable tables. The user's has 48 bits, and
// the kernel's 39.
#define WALK (1 << 8 | 1 << 10 | 3 << 12)
#define TCR ((16 | WALK) | (25 | WALK | 2 << 14) << 16)
#define TABLE (PAGE_VALID | PAGE_TABLE)
#define CODE_BLOCK (PAGE_VALID | PAGE_SHARED_ACCESSED | PAGE_USER_NEVER_EXECUTES)
#define EL1_WITH_INTERRUPTS_MASKED 0x3c5

    .macro set register, value
    ldr x0, =\value
    msr \register, x0
    .endm

// Points the entry that a table has for an address to a symbol. The index is 9 bits from `shift` on.
    .macro enter table, address, shift, value, flags
    adrp x0, \table
    ubfx x1, \address, #\shift, #9
    add x0, x0, x1, lsl #3
    adrp x1, \value
    ldr x2, =\flags
    orr x1, x1, x2
    str x1, [x0]
    dsb sy
    dc ivac, x0                         // The cache may hold the line as it was.
    .endm

// The header of Linux's arm64 Image, which boot loaders know, with sys::KernelHeader in its unused
// words. The boot core gets the device tree in x0. An earlier kernel of ours also gives the start and
// the end of the archive in x1 and x2, and a random number in x3, where a boot loader gives zeros.
    .section .text.start, "ax"
    .globl image_begin
image_begin:
    b boot_core_entry
    b await_release
    .quad 0, image_footprint, 0xa       // Offset; size; 4 KiB pages, anywhere in memory.
    .ascii "BareMPI ", BAREMPI_BOARD
    .org 48
    .quad image_size
    .ascii "ARM\x64"
    .long 0

// An earlier kernel sends the cores of a spin table here, each with the address of its word in x0.
await_release:
    ldr x1, [x0]
    cbnz x1, 1f
    wfe
    b await_release
1:  br x1

boot_core_entry:
    mov x21, x0
    mov x22, x1
    mov x23, x2
    mov x24, x3
    adrp x20, image_begin               // PC-relative, and so still physical.
    ldr x25, =KERNEL_BASE
    enter identity_root, x20, 39, identity_gigabytes, TABLE
    enter identity_gigabytes, x20, 30, identity_blocks, TABLE
    enter identity_blocks, x20, 21, image_begin, CODE_BLOCK
    enter kernel_gigabytes, x25, 30, image_blocks, TABLE
    enter image_blocks, x25, 21, image_begin, CODE_BLOCK
    dsb sy
    mov x19, #1
    b 1f

    .globl core_entry
core_entry:
    mov x19, #0
1:  mrs x0, currentel
    cmp x0, #(2 << 2)
    b.ne 3f
    mrs x0, midr_el1                    // EL1 reads these two through copies in EL2.
    msr vpidr_el2, x0
    mrs x0, mpidr_el1
    msr vmpidr_el2, x0
    set hcr_el2, (1 << 31)              // EL1 is AArch64.
    isb
    set cnthctl_el2, 3                  // Trap neither the timers,
    msr cntvoff_el2, xzr
    set cptr_el2, 0x33ff                // nor floating point,
    msr hstr_el2, xzr                   // nor anything else.
    msr vttbr_el2, xzr                  // Every core tags its TLB with the same machine id.
    mrs x0, id_aa64pfr0_el1
    tst x0, #(0xf << 24)                // A GICv3 has system registers, which EL1 may use.
    b.eq 2f
    set icc_sre_el2, 0xf
    isb
    mrs x0, icc_sre_el2
    tbz x0, #0, 2f
    msr ich_hcr_el2, xzr
2:  set sctlr_el1, SCTLR_OFF
    set spsr_el2, EL1_WITH_INTERRUPTS_MASKED
    adr x0, 3f
    msr elr_el2, x0
    eret

3:  msr spsel, #1
    set cpacr_el1, (3 << 20)            // Floating point for all.
    set cntkctl_el1, 2                  // User mode may read the virtual counter.
    msr cntv_ctl_el0, xzr
    set mair_el1, 0x04ff                // 0: write-back memory. 1: Device-nGnRE.
    mrs x1, id_aa64mmfr0_el1            // As many physical addresses as it has, up to 48 bits.
    and x1, x1, #0xf
    mov x0, #5
    cmp x1, x0
    csel x1, x1, x0, lo
    ldr x0, =TCR
    orr x0, x0, x1, lsl #32
    msr tcr_el1, x0
    set vbar_el1, vectors
    adrp x0, identity_root
    msr ttbr0_el1, x0
    adrp x0, kernel_gigabytes
    msr ttbr1_el1, x0
    adrp x25, empty_root
    isb
    tlbi vmalle1
    ic iallu
    dsb nsh
    isb
    set sctlr_el1, SCTLR_ON
    isb
    ldr x0, =4f
    br x0

4:  msr ttbr0_el1, x25
    isb
    tlbi vmalle1
    dsb nsh
    isb

    ldr x1, =stacks_taken
5:  ldxr x0, [x1]
    add x0, x0, #1
    stxr w2, x0, [x1]
    cbnz w2, 5b
    ldr x1, =core_stacks
    mov x2, #CORE_STACK_SIZE
    madd x0, x0, x2, x1
    msr tpidr_el1, x0
    mov sp, x0
    cbz x19, secondary_main

    ldr x0, =bss_begin
    ldr x1, =bss_end
6:  stp xzr, xzr, [x0], #16
    cmp x0, x1
    b.lo 6b
    ldr x0, =load_address
    str x20, [x0]
    stp x23, x24, [sp, #-16]!           // BootArguments
    stp x21, x22, [sp, #-16]!
    mov x0, sp
    b board_main

// The identity map must be loaded. The arguments are those of cpu.h.
    .globl leave_with_mmu_off
leave_with_mmu_off:
    ldr x5, =load_address
    ldr x5, [x5]
    add x5, x5, #(1f - image_begin)
    br x5
1:  ldr x5, =SCTLR_OFF
    msr sctlr_el1, x5
    isb
    ic iallu
    dsb nsh
    isb
    br x4

    .ltorg

    .data
    .balign 8
stacks_taken:
    .quad 0

// They are in the file, and not in .bss, so that they need no clearing.
    .globl identity_root, kernel_gigabytes, empty_root
    .irp table, identity_root, identity_gigabytes, identity_blocks, kernel_gigabytes, image_blocks, empty_root
    .balign 4096
\table:
    .space 4096
    .endr

    .bss
    .balign 8
    .globl load_address
load_address:
    .space 8

    .section .note.GNU-stack, "", %progbits

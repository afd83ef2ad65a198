// From the firmware, in EL2 with the MMU off, to C++ in EL1. Until the MMU and the caches are on,
// atomics do not work and the cores do not agree on memory, so nothing before that writes to it:
// the first page tables are constants.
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
#define EL1_WITH_INTERRUPTS_MASKED 0x3c5

    .macro set register, value
    ldr x0, =\value
    msr \register, x0
    .endm

    .section .text.start, "ax"
    .globl core_entry
core_entry:
    mrs x0, midr_el1                    // EL1 reads these two through copies in EL2.
    msr vpidr_el2, x0
    mrs x19, mpidr_el1
    msr vmpidr_el2, x19
    and x19, x19, #0xff
    set cnthctl_el2, 3                  // Trap neither the timers,
    msr cntvoff_el2, xzr
    set cptr_el2, 0x33ff                // nor floating point,
    msr hstr_el2, xzr                   // nor anything else.
    msr vttbr_el2, xzr                  // Every core tags its TLB with the same machine id.
    set hcr_el2, (1 << 31)              // EL1 is AArch64.
    set sctlr_el1, SCTLR_OFF
    set spsr_el2, EL1_WITH_INTERRUPTS_MASKED
    adr x0, 1f
    msr elr_el2, x0
    eret

1:  set cpacr_el1, (3 << 20)            // Floating point for all.
    set cntkctl_el1, 2                  // User mode may read the virtual counter.
    msr cntv_ctl_el0, xzr
    set mair_el1, 0x04ff                // 0: write-back memory. 1: Device-nGnRE.
    set tcr_el1, TCR
    set vbar_el1, vectors
    adrp x0, identity_root              // PC-relative, and so still physical.
    msr ttbr0_el1, x0
    adrp x0, kernel_gigabytes
    msr ttbr1_el1, x0
    adrp x20, empty_root
    isb
    tlbi vmalle1
    ic iallu
    dsb nsh
    isb
    set sctlr_el1, SCTLR_ON
    isb
    ldr x0, =2f
    br x0

2:  msr ttbr0_el1, x20
    isb
    tlbi vmalle1
    dsb nsh
    isb

    cbnz x19, 4f
    ldr x0, =bss_begin
    ldr x1, =bss_end
3:  stp xzr, xzr, [x0], #16
    cmp x0, x1
    b.lo 3b

4:  ldr x0, =core_stacks + CORE_STACK_SIZE
    mov x1, #CORE_STACK_SIZE
    madd x0, x19, x1, x0
    msr tpidr_el1, x0
    mov sp, x0
    mov x0, x19
    b board_main

    .section .rodata.roots, "a"
    .balign 4096
identity_root:
    .quad kernel_gigabytes - DIRECT_MAP + PAGE_VALID + PAGE_TABLE
    .balign 4096
    .globl empty_root
empty_root:
    .space 4096

    .section .note.GNU-stack, "", %progbits

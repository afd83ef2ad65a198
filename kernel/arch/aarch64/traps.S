// Into the kernel and out again. While a thread runs, the kernel's stack pointer is its Frame.
#include "kernel/arch/aarch64/constants.h"

    .macro general_registers operation
    \operation x2, x3, [sp, #16]
    \operation x4, x5, [sp, #32]
    \operation x6, x7, [sp, #48]
    \operation x8, x9, [sp, #64]
    \operation x10, x11, [sp, #80]
    \operation x12, x13, [sp, #96]
    \operation x14, x15, [sp, #112]
    \operation x16, x17, [sp, #128]
    \operation x18, x19, [sp, #144]
    \operation x20, x21, [sp, #160]
    \operation x22, x23, [sp, #176]
    \operation x24, x25, [sp, #192]
    \operation x26, x27, [sp, #208]
    \operation x28, x29, [sp, #224]
    .endm

    .macro from_user handler
    .balign 128
    stp x0, x1, [sp]
    adr x1, \handler
    b save_frame
    .endm

    .macro stray count
    .rept \count
    .balign 128
    b stray_exception
    .endr
    .endm

    .text
    .balign 2048
    .globl vectors
vectors:
    stray 8                             // From the kernel itself.
    from_user handle_user_exception
    from_user take_interrupt
    stray 6                             // FIQ, system error, and AArch32.

stray_exception:
    mrs x0, tpidr_el1                   // The top of this core's stack.
    mov sp, x0
    mrs x0, elr_el1
    b handle_stray_exception

save_frame:
    general_registers stp
    mrs x2, sp_el0
    mrs x3, elr_el1
    mrs x4, spsr_el1
    stp x30, x2, [sp, #FRAME_LINK]
    stp x3, x4, [sp, #FRAME_PC]
    mov x0, sp
    ldr x2, [sp, #FRAME_KERNEL_STACK]
    mov sp, x2
    br x1

    .globl restore_frame
restore_frame:
    mov sp, x0
    ldp x30, x2, [sp, #FRAME_LINK]
    ldp x3, x4, [sp, #FRAME_PC]
    ldr x5, [sp, #FRAME_WAY_BACK]
    msr sp_el0, x2
    msr elr_el1, x3
    msr spsr_el1, x4
    msr tpidrro_el0, x5
    general_registers ldp
    ldp x0, x1, [sp]
    eret

    .macro vector_registers operation
    \operation {v0.2d-v3.2d}, [x0], #64
    \operation {v4.2d-v7.2d}, [x0], #64
    \operation {v8.2d-v11.2d}, [x0], #64
    \operation {v12.2d-v15.2d}, [x0], #64
    \operation {v16.2d-v19.2d}, [x0], #64
    \operation {v20.2d-v23.2d}, [x0], #64
    \operation {v24.2d-v27.2d}, [x0], #64
    \operation {v28.2d-v31.2d}, [x0], #64
    .endm

    .globl save_loose_registers
save_loose_registers:
    vector_registers st1
    mrs x1, fpcr
    mrs x2, fpsr
    mrs x3, tpidr_el0
    stp x1, x2, [x0]
    str x3, [x0, #16]
    ret

    .globl load_loose_registers
load_loose_registers:
    vector_registers ld1
    ldp x1, x2, [x0]
    ldr x3, [x0, #16]
    msr fpcr, x1
    msr fpsr, x2
    msr tpidr_el0, x3
    ret

    .section .note.GNU-stack, "", %progbits

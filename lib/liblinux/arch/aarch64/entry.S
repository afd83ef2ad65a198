    .text

// A new process starts here, with its arguments at the stack pointer.
    .globl liblinux_entry
liblinux_entry:
    mov x0, sp
    bl liblinux_start
    mov x16, x0
    mov x0, xzr                         // No function for the program to register with atexit.
    br x16

    .macro registers operation
    \operation x1, x2, [sp, #16]        // With x8 and x0 below them, these are a `Call`.
    \operation x3, x4, [sp, #32]
    \operation x5, x6, [sp, #48]
    \operation x7, x9, [sp, #64]
    \operation x10, x11, [sp, #80]
    \operation x12, x13, [sp, #96]
    \operation x14, x15, [sp, #112]
    \operation x16, x17, [sp, #128]
    \operation x18, x30, [sp, #144]
    .endm

// The kernel sends each Linux `svc` here. Like Linux, this keeps every register but x0.
    .globl liblinux_handler
liblinux_handler:
    stp x8, x0, [sp, #-176]!
    registers stp
    mrs x1, nzcv
    str x1, [sp, #160]
    mov x0, sp
    bl liblinux_dispatch
    ldr x1, [sp, #160]
    msr nzcv, x1
    registers ldp
    ldr x8, [sp], #176
    svc #1                              // The kernel knows the way back.

// A new thread starts here, on a copy of its parent's frame, and returns 0 from the same call.
    .globl liblinux_thread_entry
liblinux_thread_entry:
    bl liblinux_thread_start
    ldr x1, [sp, #168]
    msr fpcr, x1
    registers ldp
    ldr x8, [sp], #176
    mov x0, xzr
    br x30

    .section .note.GNU-stack, "", %progbits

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

    .macro vectors operation
    add x0, x0, #16
    \operation {v0.2d-v3.2d}, [x0], #64
    \operation {v4.2d-v7.2d}, [x0], #64
    \operation {v8.2d-v11.2d}, [x0], #64
    \operation {v12.2d-v15.2d}, [x0], #64
    \operation {v16.2d-v19.2d}, [x0], #64
    \operation {v20.2d-v23.2d}, [x0], #64
    \operation {v24.2d-v27.2d}, [x0], #64
    \operation {v28.2d-v31.2d}, [x0], #64
    ret
    .endm

    .globl liblinux_save_vectors
liblinux_save_vectors:
    mrs x1, fpsr
    mrs x2, fpcr
    stp w1, w2, [x0, #8]
    vectors st1

    .globl liblinux_load_vectors
liblinux_load_vectors:
    ldp w1, w2, [x0, #8]
    msr fpsr, x1
    msr fpcr, x2
    vectors ld1

// A signal's handler returns here. Unwinders know the frame by these two instructions.
    nop
    .globl liblinux_restorer
liblinux_restorer:
    mov x8, #139                        // rt_sigreturn
    svc #0

    .section .note.GNU-stack, "", %progbits

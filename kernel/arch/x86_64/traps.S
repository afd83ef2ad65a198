// Into the kernel and out again. Every entry builds a Frame: in the thread's Context if it comes
// from user mode, and on the kernel stack if it comes from the idle loop.
#include "kernel/arch/x86_64/constants.h"

#define FRAME_CS (18 * 8)
#define FRAME_SIZE (22 * 8)

    .text
    .balign TRAP_STUB_SIZE
    .globl trap_stubs
trap_stubs:
    .set vector, 0
    .rept 256
    .balign TRAP_STUB_SIZE
    .if vector == VECTOR_NMI
    iretq                               // Nothing of ours raises it.
    .else
    // The processor pushes an error code for these vectors alone.
    .if !(vector == 8 || (vector >= 10 && vector <= 14) || vector == 17 || vector == 21 || vector == 29 || vector == 30)
    push $0
    .endif
    push $vector
    jmp save_frame
    .endif
    .set vector, vector + 1
    .endr

    .globl call_entry
call_entry:
    swapgs
    mov %rsp, %gs:CORE_USER_STACK
    mov %gs:CORE_FRAME_END, %rsp
    push $USER_DATA
    push %gs:CORE_USER_STACK
    swapgs
    push %r11
    push $USER_CODE
    push %rcx
    push $0
    push $VECTOR_CALL

save_frame:
    .irp register, r15, r14, r13, r12, r11, r10, r9, r8, rbp, rdi, rsi, rdx, rcx, rbx, rax
    push %\register
    .endr
    cld
    mov %rsp, %rdi
    cmpw $USER_CODE, FRAME_CS(%rsp)
    jne 1f
    mov FRAME_SIZE(%rsp), %rax          // Context::kernel_stack, unless on the emergency stack,
    bt $46, %rsp                        // which is in the image and not in the direct map.
    cmovnc %rax, %rsp
1:  call handle_trap

    .globl restore_frame
restore_frame:
    mov %rdi, %rsp
    .irp register, rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15
    pop %\register
    .endr
    add $16, %rsp
    iretq

    .section .note.GNU-stack, "", %progbits

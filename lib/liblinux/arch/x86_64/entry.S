    .text

// A new process starts here, with its arguments at the stack pointer.
    .globl liblinux_entry
liblinux_entry:
    mov %rsp, %rdi
    call liblinux_start
    xor %edx, %edx                      // No function for the program to register with atexit.
    jmp *%rax

// The kernel sends each Linux `syscall` here, with the way back in rcx. Like Linux, this keeps all
// but rax, rcx and r11, and stays clear of the caller's red zone.
    .globl liblinux_handler
liblinux_handler:
    lea -128(%rsp), %rsp
    push %rcx
    pushf
    push %rbp
    .irp register, r9, r8, r10, rdx, rsi, rdi, rax
    push %\register                     // These are a `Call`.
    .endr
    mov %rsp, %rbp
    mov %rsp, %rdi
    and $-16, %rsp
    cld
    call liblinux_dispatch
return_to_program:
    lea 8(%rbp), %rsp
    .irp register, rdi, rsi, rdx, r10, r8, r9, rbp
    pop %\register
    .endr
    popf
    pop %rcx
    lea 128(%rsp), %rsp
    jmp *%rcx

// A new thread starts here, on a copy of its parent's frame, and returns 0 from the same call.
    .globl liblinux_thread_entry
liblinux_thread_entry:
    ldmxcsr (%rsp)
    fldcw 4(%rsp)
    mov %rsp, %rbp
    and $-16, %rsp
    call liblinux_thread_start
    xor %eax, %eax
    jmp return_to_program

    .section .note.GNU-stack, "", %progbits

// Numbers that assembly, the linker script and C++ share.
#pragma once

// NOLINTBEGIN(modernize-macro-to-enum)
#define KERNEL_BASE 0xffffffff80000000 // The image's address, less its physical address.
#define DIRECT_MAP 0xffff800000000000  // All physical memory.
#define CORE_STACK_SIZE 0x4000
#define MAX_CORES 64
#define TRAMPOLINE 0x8000 // Where secondary cores start, in real mode.

#define KERNEL_CODE 0x08
#define KERNEL_DATA 0x10
#define USER_DATA 0x1b
#define USER_CODE 0x23
#define TASK_STATE 0x28

#define TRAP_STUB_SIZE 16
#define VECTOR_NMI 2
#define VECTOR_CALL 256 // Not a real vector: `syscall`.

// Offsets into CoreState.
#define CORE_USER_STACK 0
#define CORE_FRAME_END 12
// NOLINTEND(modernize-macro-to-enum)

// Numbers that assembly and C++ share.
#pragma once

// NOLINTBEGIN(modernize-macro-to-enum)
#define DIRECT_MAP 0xffffff8000000000  // Physical memory, up to the next address.
#define KERNEL_BASE 0xffffffffc0000000 // The image, wherever it is loaded.
#define CORE_STACK_SIZE 0x4000

// Bits of a page-table entry that start.S needs too.
#define PAGE_VALID 1
#define PAGE_TABLE 2         // At the last level, this bit marks a page.
#define PAGE_DEVICE (1 << 2) // Entry 1 of MAIR_EL1; entry 0 is cached memory.
#define PAGE_SHARED_ACCESSED (3 << 8 | 1 << 10)
#define PAGE_KERNEL_NEVER_EXECUTES 0x0020000000000000
#define PAGE_USER_NEVER_EXECUTES 0x0040000000000000

// Offsets into a Frame.
#define FRAME_LINK 240 // x30, then the stack pointer
#define FRAME_PC 256   // and PSTATE
#define FRAME_WAY_BACK 272
#define FRAME_KERNEL_STACK 280
// NOLINTEND(modernize-macro-to-enum)

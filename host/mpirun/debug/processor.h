// What gdb and a core file have to know of a rank's processor.
#pragma once

#include "host/mpirun/debug/halted_rank.h"

namespace barempi::host {

struct Processor {
    /// Where a register is in a HaltedThread. What it lacks there reads as zeros.
    struct Field {
        size_t size;
        MutableBytes place{};
    };

    uint16_t elf_machine;
    std::string_view breakpoint; ///< The instruction.
    uint64_t step_flag;
    /// The registers, in the order of gdb's `g` packet for Linux on this processor.
    std::vector<Field> (*for_gdb)(HaltedThread& thread);
    /// These two are the content of Linux's NT_PRSTATUS and NT_FPREGSET notes.
    std::vector<Field> (*for_status_note)(HaltedThread& thread);
    std::vector<Field> (*for_vector_note)(HaltedThread& thread);
    /// Where a thread may be after the instruction in `code`. None if `step_flag` can step it.
    std::vector<uint64_t> (*successors)(const sys::Registers& registers, Bytes code);

    static const Processor& of(uint16_t elf_machine);
    static std::string pack(const std::vector<Field>& fields);
};

} // namespace barempi::host

#include "host/mpirun/debug/processor.h"

#include <elf.h>

namespace barempi::host {
namespace {

using Fields = std::vector<Processor::Field>;

Processor::Field word(uint64_t& value, size_t size = 8) {
    return {size, mutable_bytes_of(value).first(size)};
}

Processor::Field vector_part(HaltedThread& thread, size_t offset, size_t size, size_t padded = 0) {
    return {std::max(size, padded), std::span(thread.vector_registers).subspan(offset, size)};
}

namespace x86 {

enum DwarfNumber { rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8, r9, r10, r11, r12, r13, r14, r15 };

void add(Fields& fields, sys::Registers& registers, std::initializer_list<DwarfNumber> numbers) {
    for (const DwarfNumber number : numbers) {
        fields.push_back(word(number == rsp ? registers.stack : registers.numbered[number]));
    }
}

/// FXSAVE abridges the x87's tags, so those and its last instruction are left out.
Fields for_gdb(HaltedThread& thread) {
    sys::Registers& registers = thread.registers;
    Fields fields;
    add(fields, registers,
        {rax, rbx, rcx, rdx, rsi, rdi, rbp, rsp, r8, r9, r10, r11, r12, r13, r14, r15});
    fields.insert(fields.end(), {word(registers.instruction), word(registers.flags, 4), {24}});
    for (size_t index = 0; index < 8; index++) {
        fields.push_back(vector_part(thread, 32 + 16 * index, 10));
    }
    // The control and status words, xmm0 to xmm15, mxcsr, orig_rax, fs_base and gs_base.
    fields.insert(fields.end(), {vector_part(thread, 0, 2, 4),
                                 vector_part(thread, 2, 2, 4),
                                 {24},
                                 vector_part(thread, 160, 256),
                                 vector_part(thread, 24, 4),
                                 {8},
                                 word(registers.tls),
                                 {8}});
    // XSAVE's header must say that x87 and SSE are in use, or a change to them would be ignored.
    thread.vector_registers[512] |= std::byte{3};
    return fields;
}

/// Linux's user_regs_struct.
Fields for_status_note(HaltedThread& thread) {
    sys::Registers& registers = thread.registers;
    Fields fields;
    add(fields, registers,
        {r15, r14, r13, r12, rbp, rbx, r11, r10, r9, r8, rax, rcx, rdx, rsi, rdi});
    fields.insert(fields.end(), {{8},
                                 word(registers.instruction),
                                 {8},
                                 word(registers.flags),
                                 word(registers.stack),
                                 {8},
                                 word(registers.tls),
                                 {40}});
    return fields;
}

Fields for_vector_note(HaltedThread& thread) {
    return {vector_part(thread, 0, 512)};
}

/// The flag would go along into liblinux with a system call.
std::vector<uint64_t> successors(const sys::Registers& registers, Bytes code) {
    return as_text(code).starts_with("\x0f\x05") ? std::vector{registers.instruction + 2}
                                                 : std::vector<uint64_t>{};
}

} // namespace x86

namespace arm {

Fields general(HaltedThread& thread, size_t flags_size) {
    sys::Registers& registers = thread.registers;
    return {{31 * 8, mutable_bytes_of(registers.numbered).first(31 * 8)},
            word(registers.stack),
            word(registers.instruction),
            word(registers.flags, flags_size)};
}

Fields for_gdb(HaltedThread& thread) {
    Fields fields = general(thread, 4);
    fields.insert(fields.end(), {vector_part(thread, 16, 512), vector_part(thread, 8, 8)});
    return fields;
}

Fields for_status_note(HaltedThread& thread) {
    return general(thread, 8);
}

Fields for_vector_note(HaltedThread& thread) {
    return {vector_part(thread, 16, 512), vector_part(thread, 8, 8, 16)};
}

/// Arm ARM, C4.1, "Branches, Exception Generating and System instructions".
std::vector<uint64_t> successors(const sys::Registers& registers, Bytes code) {
    const uint32_t bits = load<uint32_t>(code).value_or(0);
    const uint64_t next = registers.instruction + 4;
    const auto target = [&](unsigned lowest, unsigned width) {
        const auto words = static_cast<int32_t>(bits << (32 - lowest - width)) >> (32 - width);
        return registers.instruction + int64_t{words} * 4;
    };
    if ((bits & 0x7c000000) == 0x14000000) { // B, BL
        return {target(0, 26)};
    }
    if ((bits & 0xff000000) == 0x54000000 || (bits & 0x7e000000) == 0x34000000) { // B.cond, CBZ
        return {next, target(5, 19)};
    }
    if ((bits & 0x7e000000) == 0x36000000) { // TBZ, TBNZ
        return {next, target(5, 14)};
    }
    if ((bits & 0xfe000000) == 0xd6000000) { // BR, BLR, RET
        const unsigned number = bits >> 5 & 31;
        return {registers.numbered[number == 31 ? 30 : number]};
    }
    return {next};
}

} // namespace arm
} // namespace

const Processor& Processor::of(uint16_t elf_machine) {
    static const Processor x86_64{
        EM_X86_64,      "\xcc", 1 << 8, x86::for_gdb, x86::for_status_note, x86::for_vector_note,
        x86::successors};
    static const Processor aarch64{EM_AARCH64,     {"\x00\x00\x20\xd4", 4}, 0,
                                   arm::for_gdb,   arm::for_status_note,    arm::for_vector_note,
                                   arm::successors};
    return elf_machine == EM_AARCH64 ? aarch64 : x86_64;
}

std::string Processor::pack(const std::vector<Field>& fields) {
    std::string bytes;
    for (const Field& field : fields) {
        bytes.append(as_text(field.place)).append(field.size - field.place.size(), '\0');
    }
    return bytes;
}

} // namespace barempi::host

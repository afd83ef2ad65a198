#include "libimage/elf.h"

#include <elf.h>

namespace barempi::image {
namespace {

Result<Elf64_Ehdr, ElfError> read_header(Bytes file) {
    if (as_text(file).starts_with("#!")) {
        return ElfError::script;
    }
    if (!as_text(file).starts_with(ELFMAG)) {
        return ElfError::not_elf;
    }
    auto header = load<Elf64_Ehdr>(file);
    if (!header) {
        return ElfError::truncated;
    }
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != ELFDATA2LSB) {
        return ElfError::not_64_bit;
    }
    if ((header->e_type != ET_EXEC && header->e_type != ET_DYN) || header->e_entry == 0) {
        return ElfError::not_executable;
    }
    if (header->e_phentsize != sizeof(Elf64_Phdr)) {
        return ElfError::malformed;
    }
    if (!fits(header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr), file.size())) {
        return ElfError::truncated;
    }
    return *header;
}

std::optional<ElfError> add_segment(ElfProgram& program, const Elf64_Phdr& header, uint64_t base,
                                    uint64_t file_size, Range allowed) {
    if (!fits(header.p_offset, header.p_filesz, file_size)) {
        return ElfError::truncated;
    }
    if (header.p_filesz > header.p_memsz || program.segment_count == ElfProgram::max_segments ||
        !fits(header.p_vaddr, header.p_memsz, allowed.end - base)) {
        return ElfError::malformed;
    }
    const Segment segment{
        {base + header.p_vaddr, base + header.p_vaddr + header.p_memsz},
        {header.p_offset, header.p_offset + header.p_filesz},
        sys::make_access(true, (header.p_flags & PF_W) != 0, (header.p_flags & PF_X) != 0)};
    const uint64_t lowest =
        program.segments().empty() ? allowed.begin : program.segments().back().pages().end;
    if (segment.pages().begin < lowest) {
        return ElfError::malformed;
    }
    program.segment_storage[program.segment_count++] = segment;
    program.loaded_file_size = std::max(program.loaded_file_size, segment.file.end);
    return std::nullopt;
}

} // namespace

Result<ElfProgram, ElfError> parse_elf(Bytes file, Range allowed) {
    auto header = read_header(file);
    if (!header) {
        return header.error();
    }
    const uint64_t base = header->e_type == ET_DYN ? allowed.begin + position_independent_base : 0;
    const Range headers{header->e_phoff, header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr)};
    ElfProgram program{.machine = header->e_machine,
                       .entry = base + header->e_entry,
                       .header_count = header->e_phnum,
                       .loaded_file_size = std::max(headers.end, sizeof(Elf64_Ehdr))};

    for (uint64_t at = headers.begin; at < headers.end; at += sizeof(Elf64_Phdr)) {
        const auto part = *load<Elf64_Phdr>(file, at);
        if (part.p_type == PT_INTERP) {
            if (!fits(part.p_offset, part.p_filesz, file.size())) {
                return ElfError::truncated;
            }
            program.interpreter = {part.p_offset, part.p_offset + part.p_filesz};
        }
        if (part.p_type == PT_GNU_STACK) {
            program.executable_stack = (part.p_flags & PF_X) != 0;
        }
        if (part.p_type == PT_LOAD && part.p_memsz > 0) {
            if (auto error = add_segment(program, part, base, file.size(), allowed)) {
                return *error;
            }
        }
    }

    bool can_start = false;
    for (const Segment& segment : program.segments()) {
        if (segment.file.covers(headers)) {
            program.headers_address = segment.memory.begin + (headers.begin - segment.file.begin);
        }
        can_start |= allows(segment.access, sys::Access::read_execute) &&
                     program.entry >= segment.memory.begin && program.entry < segment.memory.end;
    }
    if (!can_start) {
        return ElfError::malformed;
    }
    return program;
}

Range ElfProgram::code() const {
    Range all;
    for (const Segment& segment : segments()) {
        if (allows(segment.access, sys::Access::read_execute)) {
            all = {all.size() == 0 ? segment.memory.begin : all.begin, segment.memory.end};
        }
    }
    return all;
}

void forget_sections(MutableBytes file) {
    auto header = *load<Elf64_Ehdr>(file);
    header.e_shoff = 0;
    header.e_shnum = 0;
    header.e_shstrndx = SHN_UNDEF;
    put(file, bytes_of(header));
}

} // namespace barempi::image

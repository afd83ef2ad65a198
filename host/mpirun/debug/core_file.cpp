#include "host/mpirun/debug/core_file.h"

#include "host/common/draft_file.h"

#include <elf.h>
#include <filesystem>
#include <unistd.h>

namespace barempi::host {
namespace {

std::string note(uint32_t type, std::string content) {
    const Elf64_Nhdr header{sizeof "CORE", static_cast<uint32_t>(content.size()), type};
    content.resize(align_up(content.size(), 4));
    return std::string(as_text(bytes_of(header))).append("CORE\0\0\0", 8) + content;
}

void place(std::string& bytes, size_t offset, Bytes value) {
    bytes.replace(offset, value.size(), as_text(value));
}

/// The offsets are those of Linux's elf_prstatus and elf_prpsinfo on 64-bit machines.
std::string notes_of(const HaltedRank& rank, const Processor& processor,
                     const std::string& program) {
    std::string process(136, '\0');
    place(process, 24, bytes_of(rank.threads.at(0).id));
    place(process, 40,
          text_bytes(std::filesystem::path(program).filename().string().substr(0, 15)));
    place(process, 56, text_bytes(program.substr(0, 79)));
    std::string notes = note(NT_PRPSINFO, process) + note(NT_AUXV, rank.auxiliary_vector());

    std::vector<HaltedThread> threads = rank.threads; // gdb takes the first for the culprit.
    std::ranges::stable_partition(
        threads, [](const auto& each) { return each.reason == HaltedThread::Reason::crash; });
    for (HaltedThread& thread : threads) {
        std::string status(112, '\0');
        place(status, 0, bytes_of(threads[0].signal));
        place(status, 12, bytes_of(static_cast<int16_t>(threads[0].signal)));
        place(status, 32, bytes_of(thread.id));
        status += Processor::pack(processor.for_status_note(thread));
        status += as_text(bytes_of(uint64_t{1})); // It has vector registers.
        notes += note(NT_PRSTATUS, status) +
                 note(NT_FPREGSET, Processor::pack(processor.for_vector_note(thread)));
    }
    return notes;
}

/// From PN_XNUM segments on, only the first section's header has their number.
std::string file_header(const Processor& processor, size_t segments) {
    Elf64_Ehdr header{
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_CORE,
        .e_machine = processor.elf_machine,
        .e_version = EV_CURRENT,
        .e_entry = 0,
        .e_phoff = sizeof(Elf64_Ehdr) + sizeof(Elf64_Shdr),
        .e_shoff = segments >= PN_XNUM ? sizeof(Elf64_Ehdr) : 0,
        .e_flags = 0,
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_phentsize = sizeof(Elf64_Phdr),
        .e_phnum = static_cast<uint16_t>(std::min<size_t>(segments, PN_XNUM)),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = static_cast<uint16_t>(segments >= PN_XNUM ? 1 : 0),
        .e_shstrndx = 0};
    Elf64_Shdr section{};
    section.sh_info = segments;
    return std::string(as_text(bytes_of(header))).append(as_text(bytes_of(section)));
}

/// Zeros become holes.
void copy_memory(const Probe& probe, Range range, const DraftFile& file) {
    for (uint64_t at = range.begin; at < range.end; at += wire::Debug::largest) {
        const size_t size = std::min(range.end - at, wire::Debug::largest);
        const std::string data = probe.read(at, size);
        if (data.size() != size) {
            throw std::runtime_error("its node has not sent all of its memory");
        }
        if (data.find_first_not_of('\0') == std::string::npos) {
            posix::check(lseek(file.descriptor(), static_cast<off_t>(size), SEEK_CUR), "lseek");
        } else {
            file.write(text_bytes(data));
        }
    }
}

} // namespace

void write_core_file(const std::string& path, const HaltedRank& rank, const Processor& processor,
                     const std::string& program) {
    const auto memory = rank.threads.empty() ? std::nullopt : rank.memory();
    if (!memory) {
        throw std::runtime_error("it does not tell what memory it has");
    }
    const std::string notes = notes_of(rank, processor, program);
    std::string start = file_header(processor, memory->size() + 1);
    const uint64_t notes_at = start.size() + (memory->size() + 1) * sizeof(Elf64_Phdr);
    const uint64_t memory_at = align_up(notes_at + notes.size(), sys::page_size);
    start += as_text(bytes_of(Elf64_Phdr{PT_NOTE, 0, notes_at, 0, 0, notes.size(), 0, 4}));
    uint64_t end = memory_at;
    for (const Range range : *memory) {
        start += as_text(bytes_of(Elf64_Phdr{PT_LOAD, PF_R | PF_W, end, range.begin, 0,
                                             range.size(), range.size(), sys::page_size}));
        end += range.size();
    }
    (start += notes).resize(memory_at);

    DraftFile file(path, 0600);
    file.write(text_bytes(start));
    for (const Range range : *memory) {
        copy_memory(rank.probe(), range, file);
    }
    posix::check(ftruncate(file.descriptor(), static_cast<off_t>(end)), "ftruncate");
    file.commit();
}

} // namespace barempi::host

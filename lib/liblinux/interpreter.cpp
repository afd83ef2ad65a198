// Loads a program's dynamic linker, as Linux's execve does. It is the host's own, and does all the
// rest through ordinary calls.
#include "liblinux/exit.h"
#include "liblinux/generated_files.h"

#include <linux/fcntl.h>
#include <linux/mman.h>

namespace barempi::liblinux {
namespace {

using sys::page_size;

[[noreturn]] void give_up(const char* path) {
    constexpr int not_runnable = 127;
    const Text reason("its dynamic linker ", path,
                      " cannot be loaded; --root DIR names a system that has it, and -static "
                      "links a program that needs none");
    if (process.space != 0) {
        for (const std::string_view part : {own_program(), {": "}, reason.view(), {"\n"}}) {
            answer({__NR_write, {2, address_of(part.data()), part.size()}});
        }
    } else if (process.block) {
        channel::RankState& state = process.block->state;
        reason.view().copy(state.abort_reason.data(), state.abort_reason.size() - 1);
        state.code = not_runnable;
        state.phase = formats::Phase::aborted;
    }
    end_process({sys::Cause::exited, not_runnable});
}

class Loader {
  public:
    explicit Loader(const char* path)
        : path_(path),
          file_(call(__NR_openat, {static_cast<uint64_t>(AT_FDCWD), address_of(path), O_RDONLY})) {}

    Interpreter load() {
        std::array<std::byte, 2 * kib> room{};
        const Bytes start =
            Bytes(room).first(call(__NR_pread64, {file_, address_of(room.data()), room.size(), 0}));
        const auto header = barempi::load<Elf64_Ehdr>(start);
        if (!header || !as_text(start).starts_with(ELFMAG) || header->e_type != ET_DYN ||
            header->e_machine != sys::arch::elf_machine ||
            !fits(header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr), start.size())) {
            give_up(path_);
        }
        auto for_each_segment = [&](auto visit) {
            for (uint64_t index = 0; index < header->e_phnum; index++) {
                const auto part =
                    *barempi::load<Elf64_Phdr>(start, header->e_phoff + index * sizeof(Elf64_Phdr));
                if (part.p_type == PT_LOAD) {
                    visit(part);
                }
            }
        };
        uint64_t size = 0;
        for_each_segment([&](const Elf64_Phdr& part) { size = part.p_vaddr + part.p_memsz; });
        const uint64_t base = call(__NR_mmap, {0, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS});
        for_each_segment([&](const Elf64_Phdr& part) { map(base + part.p_vaddr, part); });
        call(__NR_close, {file_});
        return {base, base + header->e_entry};
    }

  private:
    uint64_t call(uint64_t number, std::array<uint64_t, 6> arguments) const {
        const int64_t result = answer({number, arguments}).value_or(-ENOSYS);
        if (result < 0) {
            give_up(path_);
        }
        return result;
    }

    void map(uint64_t address, const Elf64_Phdr& part) const {
        const uint64_t slack = address % page_size;
        const bool is_writable = (part.p_flags & PF_W) != 0;
        const auto access =
            static_cast<uint64_t>(sys::make_access(true, is_writable, (part.p_flags & PF_X) != 0));
        call(__NR_mmap, {address - slack, slack + part.p_memsz, access,
                         MAP_PRIVATE | MAP_FIXED | MAP_DENYWRITE, file_, part.p_offset - slack});
        if (is_writable && part.p_filesz < part.p_memsz) {
            // The linker takes the rest of its last page for zeroed memory, too.
            const uint64_t zeros = address + part.p_filesz;
            __builtin_memset(pointer_to(zeros), 0,
                             align_up(address + part.p_memsz, page_size) - zeros);
        }
    }

    const char* path_;
    uint64_t file_;
};

} // namespace

Interpreter load_interpreter(const char* path) {
    return Loader(path).load();
}

} // namespace barempi::liblinux

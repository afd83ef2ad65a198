// We lack other MPIs' mpi_f08, and a library's name does not tell whether a program uses it. MPICH
// has it in the same library as mpif.h, and the linker takes MPI_SIZEOF from Open MPI's library for
// it. A program that does use it would end with an "undefined symbol", which does not say what to
// do.
//
// The linker gives up while it relocates the program, before any constructor runs. But it relocates
// a library before its users, and calls the resolvers of indirect functions as it does. So the
// check is such a resolver. The C library has not been initialized then, and little of it can be
// used.
#include <link.h>
#include <span>
#include <string_view>
#include <unistd.h>

namespace barempi::abi {
namespace {

class DynamicSection {
  public:
    DynamicSection(uintptr_t base, uintptr_t offset)
        : base_(base), entries_(reinterpret_cast<const Elf64_Dyn*>(base + offset)) {}

    /// The arguments are the tags of a table of relocations and of its size.
    bool imports_f08(Elf64_Sxword table, Elf64_Sxword size) const {
        const auto* symbols = address<Elf64_Sym>(DT_SYMTAB);
        const char* names = address<char>(DT_STRTAB);
        for (const Elf64_Rela& relocation :
             std::span(address<Elf64_Rela>(table), value(size) / sizeof(Elf64_Rela))) {
            const Elf64_Sym& symbol = symbols[ELF64_R_SYM(relocation.r_info)];
            if (symbol.st_shndx == SHN_UNDEF && is_f08(names + symbol.st_name)) {
                return true;
            }
        }
        return false;
    }

  private:
    static bool is_f08(std::string_view name) {
        return (name.starts_with("mpi_") || name.starts_with("pmpi")) &&
               (name.find("_f08_") != name.npos || name.find("_f08ts_") != name.npos);
    }

    uintptr_t value(Elf64_Sxword tag) const {
        const Elf64_Dyn* entry = entries_;
        while (entry->d_tag != tag && entry->d_tag != DT_NULL) {
            entry++;
        }
        return entry->d_tag == tag ? entry->d_un.d_val : 0;
    }

    /// The linker has added the base only where the section can be written.
    template <typename T> const T* address(Elf64_Sxword tag) const {
        const uintptr_t found = value(tag);
        return reinterpret_cast<const T*>(found < base_ ? found + base_ : found);
    }

    uintptr_t base_;
    const Elf64_Dyn* entries_;
};

int needs_f08(dl_phdr_info* object, size_t /*size*/, void* /*data*/) {
    for (const Elf64_Phdr& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
        if (segment.p_type == PT_DYNAMIC) {
            const DynamicSection section(object->dlpi_addr, segment.p_vaddr);
            return section.imports_f08(DT_JMPREL, DT_PLTRELSZ) ||
                   section.imports_f08(DT_RELA, DT_RELASZ);
        }
    }
    return 0;
}

} // namespace

using Function = void();

extern "C" Function* refuse_f08() {
    if (dl_iterate_phdr(needs_f08, nullptr) != 0) {
        constexpr std::string_view line =
            "BareMPI: this program needs another MPI's mpi_f08, which "
            "BareMPI lacks; rebuild it with BareMPI's mpifort\n";
        [[maybe_unused]] const auto written = write(STDERR_FILENO, line.data(), line.size());
        _exit(1);
    }
    return nullptr;
}

[[gnu::ifunc("refuse_f08"), gnu::visibility("hidden")]] void never_called();

/// This is the relocation that has the linker call the resolver.
[[gnu::used, gnu::retain]] static Function* const trigger = never_called;

} // namespace barempi::abi

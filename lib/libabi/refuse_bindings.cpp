// We lack other MPIs' mpi_f08 and C++ bindings, and a library's name does not tell whether a
// program uses them. MPICH has mpi_f08 in the same library as mpif.h, the linker takes MPI_SIZEOF
// from Open MPI's library for it, and Open MPI's header makes all C++ code need libmpi_cxx. A
// program that does use them would end with an "undefined symbol", which does not say what to do.
//
// The linker gives up while it relocates the program, before any constructor runs. But it relocates
// a library before its users, and calls the resolvers of indirect functions as it does. So the
// check is such a resolver. The C library has not been initialized then, and little of it can be
// used.
#include "libabi/refuse_bindings.h"

#include <link.h>
#include <span>

namespace barempi::abi {
namespace {

using IsLacking = bool (*)(std::string_view symbol);

bool is_f08(std::string_view name) {
    return (name.starts_with("mpi_") || name.starts_with("pmpi")) &&
           (name.find("_f08_") != name.npos || name.find("_f08ts_") != name.npos);
}

/// Whether it is of the namespace MPI, and not one that open_mpi/cxx.cpp has.
bool is_cxx(std::string_view name) {
    return name.starts_with("_ZN3MPI") && name != "_ZN3MPI4CommC2Ev" &&
           name != "_ZN3MPI3Win4FreeEv" && name != "_ZN3MPI8Datatype4FreeEv";
}

class DynamicSection {
  public:
    DynamicSection(uintptr_t base, uintptr_t offset)
        : base_(base), entries_(reinterpret_cast<const Elf64_Dyn*>(base + offset)) {}

    /// The arguments are the tags of a table of relocations and of its size.
    bool imports(IsLacking is_lacking, Elf64_Sxword table, Elf64_Sxword size) const {
        const auto* symbols = address<Elf64_Sym>(DT_SYMTAB);
        const char* names = address<char>(DT_STRTAB);
        for (const Elf64_Rela& relocation :
             std::span(address<Elf64_Rela>(table), value(size) / sizeof(Elf64_Rela))) {
            const Elf64_Sym& symbol = symbols[ELF64_R_SYM(relocation.r_info)];
            const auto type = ELF64_R_TYPE(relocation.r_info);
            const bool is_copy = type == R_X86_64_COPY || type == R_AARCH64_COPY;
            if ((symbol.st_shndx == SHN_UNDEF || is_copy) && is_lacking(names + symbol.st_name)) {
                return true;
            }
        }
        return false;
    }

  private:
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

template <IsLacking Test> int needs(dl_phdr_info* object, size_t /*size*/, void* /*data*/) {
    for (const Elf64_Phdr& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
        if (segment.p_type == PT_DYNAMIC) {
            const DynamicSection section(object->dlpi_addr, segment.p_vaddr);
            return section.imports(Test, DT_JMPREL, DT_PLTRELSZ) ||
                   section.imports(Test, DT_RELA, DT_RELASZ);
        }
    }
    return 0;
}

} // namespace

using Function = void();

extern "C" Function* refuse_bindings() {
    if (dl_iterate_phdr(needs<is_f08>, nullptr) != 0) {
        end_with("BareMPI: this program needs another MPI's mpi_f08, which BareMPI lacks; "
                 "rebuild it with BareMPI's mpifort\n");
    }
    if (dl_iterate_phdr(needs<is_cxx>, nullptr) != 0) {
        refuse_cxx();
    }
    return nullptr;
}

[[gnu::ifunc("refuse_bindings"), gnu::visibility("hidden")]] void never_called();

/// This is the relocation that has the linker call the resolver.
[[gnu::used, gnu::retain]] static Function* const trigger = never_called;

} // namespace barempi::abi

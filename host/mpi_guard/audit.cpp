// Gives a native rank our library in place of each MPI library that it asks for. It ends a rank
// that needs an MPI for which we have none, since that would find no launcher of its own and
// quietly run as a world of one.
//
// mpirun names this library in LD_AUDIT (see rtld-audit(7)). So the dynamic linker asks it about
// each library that is loaded, at the start or by `dlopen`, in the rank and in the programs that it
// runs.
#include "host/mpi_guard/rank.h"
#include "libformats/mpi_libraries.h"

#include <climits>
#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

namespace barempi::host {
namespace {

using formats::MpiLibrary;

bool is_in_rank = false;

/// The names of a library's dynamic symbols, each ended by a zero.
std::string_view symbol_names(const link_map& library) {
    uintptr_t address = 0;
    size_t size = 0;
    for (const Elf64_Dyn* entry = library.l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        address = entry->d_tag == DT_STRTAB ? entry->d_un.d_ptr : address;
        size = entry->d_tag == DT_STRSZ ? entry->d_un.d_val : size;
    }
    // The linker has relocated the address only if the dynamic section can be written.
    return {pointer_to<const char>(address < library.l_addr ? address + library.l_addr : address),
            size};
}

bool needs_known_mpi(const link_map& library, std::string_view names) {
    for (const Elf64_Dyn* entry = library.l_ld; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_NEEDED && MpiLibrary::at(&names[entry->d_un.d_val])) {
            return true;
        }
    }
    return false;
}

/// A library of any name may use ours, or have ours in it.
bool is_unknown_mpi(const link_map& library) {
    using namespace std::string_view_literals;
    const std::string_view path = library.l_name;
    if (!path.substr(path.rfind('/') + 1).starts_with("libmpi")) {
        return false;
    }
    const std::string_view names = symbol_names(library);
    auto has = [&](std::string_view name) { return names.find(name) != std::string_view::npos; };
    return has("MPI_Init\0"sv) && !has("barempi") && !needs_known_mpi(library, names);
}

/// The board's folder lies beside the one that has this library. The linker uses each path before
/// it asks for another.
char* path_of(const MpiLibrary& library) {
    static std::array<char, PATH_MAX> path;
    Dl_info self{};
    dladdr(&path, &self);
    std::string_view folder = self.dli_fname;
    folder = folder.substr(0, folder.rfind('/', folder.rfind('/') - 1));
    std::snprintf(path.data(), path.size(), "%.*s/" BAREMPI_BOARD "/%s",
                  static_cast<int>(folder.size()), folder.data(), library.substitute.data());
    return path.data();
}

char* substitute_for(const MpiLibrary& library) {
    if (library.substitute.empty()) {
        end_rank("it needs %s (%s), which BareMPI lacks; rebuild it with BareMPI's mpicc, mpicxx "
                 "or mpifort",
                 library.lacking.data(), library.soname.data());
    }
    char* path = path_of(library);
    if (access(path, R_OK) != 0) {
        end_rank("it needs %s, but BareMPI's substitute is not built (%.160s); run ./run build",
                 library.soname.data(), path);
    }
    return path;
}

void refuse_mixture(const MpiLibrary& library) {
    static const MpiLibrary* first = nullptr;
    first = first ? first : &library;
    if (first->abi() != library.abi()) {
        end_rank("one part of it was built for %s (%s) and another for %s (%s); rebuild them with "
                 "the same MPI",
                 first->abi().data(), first->soname.data(), library.abi().data(),
                 library.soname.data());
    }
}

} // namespace
} // namespace barempi::host

using namespace barempi::host;

/// The first version of the interface has all that we use. Outside a rank this library stays and
/// does nothing, since the linker would fail an assertion as it dropped it.
unsigned la_version(unsigned /*newest*/) {
    is_in_rank = find_rank();
    return 1;
}

/// The linker first shows the name as it was asked for, before it looks at any RPATH.
char* la_objsearch(const char* name, uintptr_t* /*cookie*/, unsigned flag) {
    const MpiLibrary* library = is_in_rank && flag == LA_SER_ORIG ? MpiLibrary::at(name) : nullptr;
    return library ? substitute_for(*library) : const_cast<char*>(name);
}

/// Returns which of the library's bindings to audit: none, so calls cost nothing.
unsigned la_objopen(link_map* map, Lmid_t /*lmid*/, uintptr_t* /*cookie*/) {
    if (!is_in_rank) {
        return 0;
    }
    if (const MpiLibrary* library = MpiLibrary::at(map->l_name)) {
        refuse_mixture(*library);
    } else if (is_unknown_mpi(*map) && !may_be_a_world_of_one()) {
        end_rank("it has loaded another MPI (%.200s), under which each rank would be a world of "
                 "one; rebuild it with BareMPI's mpicc, or use that MPI's mpirun",
                 map->l_name);
    }
    return 0;
}

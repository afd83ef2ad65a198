// The names under which programs ask the dynamic linker for an MPI, and what they get for each. On
// a node mpirun's file service follows this table, and on Linux the linker's auditor does.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace barempi::formats {

struct MpiLibrary {
    std::string_view soname;
    /// The library of ours that takes its place, within the folder of a board's files. If this is
    /// empty we have none, and `lacking` says what the library is.
    std::string_view substitute;
    std::string_view lacking{};

    /// One process can use only one ABI: each one's library is a whole MPI, with the same names.
    std::string_view abi() const {
        return !substitute.starts_with("abi/")          ? "BareMPI"
               : substitute.starts_with("abi/libmpich") ? "MPICH"
                                                        : "Open MPI";
    }

    /// Looks up the last part of a path.
    static const MpiLibrary* at(std::string_view path);
};

inline constexpr std::array mpi_libraries{
    MpiLibrary{"libbarempi.so.1", "libbarempi.so.1"},
    MpiLibrary{"libbarempi_fortran.so.1", "libbarempi_fortran.so.1"},
    MpiLibrary{"libmpi_abi.so.1", "libbarempi.so.1"}, // Our own ABI is the standard's.

    MpiLibrary{"libmpi.so.40", "abi/libmpi.so.40"},
    MpiLibrary{"libmpi_mpifh.so.40", "abi/libmpi_mpifh.so.40"},
    MpiLibrary{"libmpi_usempi_ignore_tkr.so.40", "abi/libmpi_usempi_ignore_tkr.so.40"},
    MpiLibrary{"libmpi_usempif08.so.40", "abi/libmpi_usempif08.so.40"},
    MpiLibrary{"libmpi_cxx.so.40", "abi/libmpi_cxx.so.40"},
    MpiLibrary{"libmpi.so.20", "", "Open MPI 2"},

    MpiLibrary{"libmpich.so.12", "abi/libmpich.so.12"},
    MpiLibrary{"libmpi.so.12", "abi/libmpich.so.12"},
    MpiLibrary{"libmpichfort.so.12", "abi/libmpichfort.so.12"},
    MpiLibrary{"libmpifort.so.12", "abi/libmpichfort.so.12"},
    MpiLibrary{"libmpichcxx.so.12", "", "MPICH's C++ bindings"},
    MpiLibrary{"libmpicxx.so.12", "", "MPICH's C++ bindings"},
};

inline const MpiLibrary* MpiLibrary::at(std::string_view path) {
    const auto* found =
        std::ranges::find(mpi_libraries, path.substr(path.rfind('/') + 1), &MpiLibrary::soname);
    return found == mpi_libraries.end() ? nullptr : found;
}

} // namespace barempi::formats

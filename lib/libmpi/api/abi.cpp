// What a program can ask about the standard ABI. Fortran's part of it is fixed: it is gfortran's.
#include "libmpi/api/arguments.h"

namespace barempi::mpi::api {
namespace {

[[noreturn]] void refuse_other_fortran() {
    fail(MPI_ERR_ABI, "the properties of Fortran are set already, to those of gfortran");
}

MutableBytes logical_at(void* place, int logical_size, const char* name) {
    if (logical_size <= 0 || logical_size > 16 ||
        !std::has_single_bit(static_cast<unsigned>(logical_size))) {
        fail(MPI_ERR_ARG, "no LOGICAL has %d bytes", logical_size);
    }
    return array_of(static_cast<std::byte*>(place), logical_size, name);
}

void MPI_Abi_get_version(int* abi_major, int* abi_minor) {
    REQUIRED(abi_major) = caller_abi == &own_abi ? MPI_ABI_VERSION : -1;
    REQUIRED(abi_minor) = caller_abi == &own_abi ? MPI_ABI_SUBVERSION : -1;
}

void MPI_Abi_get_info(MPI_Info* info) {
    REQUIRED(info) = publish(Hints{{"mpi_aint_size", std::to_string(sizeof(MPI_Aint))},
                                   {"mpi_count_size", std::to_string(sizeof(MPI_Count))},
                                   {"mpi_offset_size", std::to_string(sizeof(MPI_Offset))}});
}

void MPI_Abi_get_fortran_info(MPI_Info* info) {
    auto key_of = [](MPI_Datatype type, const char* property) {
        std::string key = datatype_of(type).name;
        std::ranges::transform(key, key.begin(), tolower);
        return key + property;
    };
    Hints hints;
    for (MPI_Datatype type : {MPI_LOGICAL, MPI_INTEGER, MPI_REAL, MPI_DOUBLE_PRECISION}) {
        hints.emplace_back(key_of(type, "_size"), std::to_string(datatype_of(type).size));
    }
    for (MPI_Datatype type : {MPI_LOGICAL1, MPI_LOGICAL2, MPI_LOGICAL4, MPI_LOGICAL8, MPI_LOGICAL16,
                              MPI_INTEGER1, MPI_INTEGER2, MPI_INTEGER4, MPI_INTEGER8, MPI_INTEGER16,
                              MPI_REAL2, MPI_REAL4, MPI_REAL8, MPI_REAL16, MPI_COMPLEX4,
                              MPI_COMPLEX8, MPI_COMPLEX16, MPI_COMPLEX32, MPI_DOUBLE_COMPLEX}) {
        hints.emplace_back(key_of(type, "_supported"), "true");
    }
    REQUIRED(info) = publish(hints);
}

void MPI_Abi_set_fortran_info(MPI_Info /*info*/) {
    refuse_other_fortran();
}

void MPI_Abi_get_fortran_booleans(int logical_size, void* logical_true, void* logical_false,
                                  int* is_set) {
    const MutableBytes truth = logical_at(logical_true, logical_size, "logical_true");
    std::ranges::fill(logical_at(logical_false, logical_size, "logical_false"), std::byte{0});
    std::ranges::fill(truth, std::byte{0});
    truth[0] = std::byte{1};
    REQUIRED(is_set) = 1;
}

void MPI_Abi_set_fortran_booleans(int /*logical_size*/, void* /*logical_true*/,
                                  void* /*logical_false*/) {
    refuse_other_fortran();
}

} // namespace
} // namespace barempi::mpi::api

#include "entry_points/abi.inc"

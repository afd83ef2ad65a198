// How a collective's arguments describe a block of a buffer for each rank. They are looked at only
// where the standard calls them significant.
#pragma once

#include "libmpi/api/collective.h"

namespace barempi::mpi::api {

struct BlockLayout {
    enum class Form { even, varying, typed };

    /// Blocks of one size that follow each other, as for MPI_Alltoall.
    static BlockLayout even(const void* base, MPI_Count count, MPI_Datatype type) {
        return {.form = Form::even, .base = base, .count = count, .type = type};
    }
    /// As for MPI_Alltoallv. The displacements count in extents.
    static BlockLayout varying(const void* base, Counts counts, Counts displacements,
                               MPI_Datatype type) {
        return {Form::varying, base, 0, type, counts, displacements};
    }
    /// As for MPI_Alltoallw. The displacements count in bytes.
    static BlockLayout typed(const void* base, Counts counts, Counts displacements,
                             const MPI_Datatype* types) {
        return {Form::typed, base, 0, MPI_DATATYPE_NULL, counts, displacements, types};
    }

    Buffer block(size_t index) const;
    /// `stage` is Schedule::input or one of its kin.
    Blocks blocks(Schedule& schedule, size_t block_count,
                  MutableBytes (Schedule::*stage)(const Buffer&)) const;

    Form form;
    const void* base;
    MPI_Count count;
    MPI_Datatype type;
    Counts counts{};
    Counts displacements{};
    const MPI_Datatype* types = nullptr;
};

} // namespace barempi::mpi::api

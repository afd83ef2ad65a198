// Making derived datatypes.
#include "libmpi/bindings/binding.h"
#include "libmpi/datatypes/arrays.h"

namespace barempi::mpi {
namespace {

using Integers = std::span<const int>;

DatatypePointer shared(MPI_Datatype handle) {
    return datatype_of(handle).shared_from_this();
}

std::vector<int> joined(std::initializer_list<int> first, std::initializer_list<Integers> rest) {
    std::vector<int> all(first);
    for (Integers part : rest) {
        all.insert(all.end(), part.begin(), part.end());
    }
    return all;
}

int64_t checked_length(int length) {
    if (length < 0) {
        fail(MPI_ERR_ARG, "the block length %d is negative", length);
    }
    return length;
}

template <typename Make> int construct(const char* function, MPI_Datatype* newtype, Make make) {
    return guarded(function, [&] {
        MPI_Datatype& out = REQUIRED(newtype);
        out = runtime().datatypes.add(std::make_shared<Datatype>(make()));
    });
}

template <typename Stride>
int vector(const char* function, int count, int length, Stride stride, BAREMPI_OLD_NEW) {
    return construct(function, newtype, [&] {
        const DatatypePointer old = shared(oldtype);
        Run run{0, checked_length(length), old, static_cast<int64_t>(checked_count(count)), stride};
        if constexpr (std::is_same_v<Stride, int>) {
            run.stride *= old->extent();
            return Datatype(Layout::of({run}),
                            {MPI_COMBINER_VECTOR, {count, length, stride}, {}, {old}});
        } else {
            return Datatype(Layout::of({run}),
                            {MPI_COMBINER_HVECTOR, {count, length}, {stride}, {old}});
        }
    });
}

/// An array of one length, or of one type, stands for the same in every block. Offsets that are
/// `int` count in extents.
template <typename Offset>
Datatype list_blocks(int combiner, Integers lengths, std::span<const Offset> offsets,
                     std::span<const MPI_Datatype> types) {
    constexpr bool in_extents = std::is_same_v<Offset, int>;
    Recipe recipe{combiner, joined({static_cast<int>(offsets.size())}, {lengths})};
    std::ranges::transform(types, std::back_inserter(recipe.types), shared);
    std::ranges::for_each(lengths, checked_length);
    std::vector<Run> runs;
    runs.reserve(offsets.size());
    for (size_t index = 0; index < offsets.size(); index++) {
        const DatatypePointer& type = recipe.types[index % types.size()];
        runs.push_back({offsets[index] * (in_extents ? type->extent() : 1),
                        lengths[index % lengths.size()], type});
    }
    if constexpr (in_extents) {
        recipe.integers.insert(recipe.integers.end(), offsets.begin(), offsets.end());
    } else {
        recipe.addresses.assign(offsets.begin(), offsets.end());
    }
    return Datatype(Layout::of(std::move(runs), combiner == MPI_COMBINER_STRUCT),
                    std::move(recipe));
}

template <typename Offset>
int indexed(const char* function, int combiner, int count, const int* blocklengths,
            const Offset* displacements, BAREMPI_OLD_NEW) {
    return construct(function, newtype, [&] {
        const auto offsets = ARRAY(displacements, checked_count(count));
        const bool even =
            combiner == MPI_COMBINER_INDEXED_BLOCK || combiner == MPI_COMBINER_HINDEXED_BLOCK;
        return list_blocks(combiner, ARRAY(blocklengths, even ? 1 : count), offsets, {&oldtype, 1});
    });
}

int structure(const char* function, int count, const int* blocklengths,
              const MPI_Aint* displacements, const MPI_Datatype* types, MPI_Datatype* newtype) {
    return construct(function, newtype, [&] {
        checked_count(count);
        return list_blocks(MPI_COMBINER_STRUCT, ARRAY(blocklengths, count),
                           ARRAY(displacements, count), ARRAY(types, count));
    });
}

/// `slice(dimension)` checks and describes each dimension.
template <typename Describe>
Datatype array_part(int ndims, int order, MPI_Datatype oldtype, Recipe recipe, Describe slice) {
    if (ndims <= 0) {
        fail(MPI_ERR_ARG, "an array cannot have %d dimensions", ndims);
    }
    if (order != MPI_ORDER_C && order != MPI_ORDER_FORTRAN) {
        fail(MPI_ERR_ARG, "the order is neither MPI_ORDER_C nor MPI_ORDER_FORTRAN");
    }
    std::vector<Slice> slices(ndims);
    for (int dimension = 0; dimension < ndims; dimension++) {
        slices[order == MPI_ORDER_C ? ndims - 1 - dimension : dimension] = slice(dimension);
    }
    recipe.integers.push_back(order);
    recipe.types = {shared(oldtype)};
    return Datatype(slice_array(slices, recipe.types[0]), recipe);
}

Slice distribute(int64_t size, int distribution, int argument, int64_t parts, int64_t place) {
    const bool is_default = argument == MPI_DISTRIBUTE_DFLT_DARG;
    const int64_t length = distribution == MPI_DISTRIBUTE_NONE     ? size
                           : !is_default                           ? argument
                           : distribution == MPI_DISTRIBUTE_CYCLIC ? 1
                                                                   : (size + parts - 1) / parts;
    const bool is_known = distribution == MPI_DISTRIBUTE_CYCLIC ||
                          (distribution == MPI_DISTRIBUTE_BLOCK && length * parts >= size) ||
                          (distribution == MPI_DISTRIBUTE_NONE && parts == 1);
    if (size <= 0 || length <= 0 || !is_known) {
        fail(MPI_ERR_ARG, "%ld elements cannot be dealt to %ld processes in that way", size, parts);
    }
    return {size, place * length, length, parts * length};
}

/// The kind that GNU Fortran selects.
MPI_Datatype fortran_kind(int combiner, int p, int r) {
    if (combiner == MPI_COMBINER_F90_INTEGER) {
        return r <= 2    ? MPI_INTEGER1
               : r <= 4  ? MPI_INTEGER2
               : r <= 9  ? MPI_INTEGER4
               : r <= 18 ? MPI_INTEGER8
               : r <= 38 ? MPI_INTEGER16
                         : MPI_DATATYPE_NULL;
    }
    const bool real = combiner == MPI_COMBINER_F90_REAL;
    if ((p == MPI_UNDEFINED && r == MPI_UNDEFINED) || p > 33 || r > 4931) {
        return MPI_DATATYPE_NULL;
    }
    if (p <= 15 && r <= 307) {
        const bool single = p <= 6 && r <= 37;
        return real ? (single ? MPI_REAL4 : MPI_REAL8) : (single ? MPI_COMPLEX8 : MPI_COMPLEX16);
    }
    return p <= 18 ? (real ? MPI_LONG_DOUBLE : MPI_C_LONG_DOUBLE_COMPLEX)
                   : (real ? MPI_REAL16 : MPI_COMPLEX32);
}

/// Such a type counts as predefined: the same arguments give the same handle, which is never freed.
int parameterized(const char* function, int combiner, int p, int r, MPI_Datatype* newtype) {
    return guarded(function, [&] {
        MPI_Datatype& known = runtime().fortran_kinds[{combiner, p, r}];
        if (!known) {
            MPI_Datatype kind = fortran_kind(combiner, p, r);
            if (kind == MPI_DATATYPE_NULL) {
                fail(MPI_ERR_ARG, "no type has that precision and range");
            }
            auto type = std::make_shared<Datatype>(
                Layout::of({{0, 1, shared(kind)}}),
                Recipe{combiner,
                       combiner == MPI_COMBINER_F90_INTEGER ? std::vector{r} : std::vector{p, r}});
            type->is_committed = true;
            known = type->predefined = runtime().datatypes.add(type);
        }
        REQUIRED(newtype) = known;
    });
}

} // namespace
} // namespace barempi::mpi

using namespace barempi::mpi;

BAREMPI_DEFINE(int, Type_contiguous, (int count, BAREMPI_OLD_NEW)) {
    return construct(__func__, newtype, [&] {
        const auto length = static_cast<int64_t>(checked_count(count));
        return Datatype(Layout::of({{0, length, shared(oldtype)}}),
                        {MPI_COMBINER_CONTIGUOUS, {count}, {}, {shared(oldtype)}});
    });
}

BAREMPI_DEFINE(int, Type_vector, (int count, int length, int stride, BAREMPI_OLD_NEW)) {
    return vector(__func__, count, length, stride, oldtype, newtype);
}

#define BAREMPI_BY_BYTES(hvector, hindexed, struct_name)                                           \
    BAREMPI_DEFINE(int, hvector, (int count, int length, MPI_Aint stride, BAREMPI_OLD_NEW)) {      \
        return vector(__func__, count, length, stride, oldtype, newtype);                          \
    }                                                                                              \
    BAREMPI_DEFINE(int, hindexed,                                                                  \
                   (int count, const int* lengths, const MPI_Aint* offsets, BAREMPI_OLD_NEW)) {    \
        return indexed(__func__, MPI_COMBINER_HINDEXED, count, lengths, offsets, oldtype,          \
                       newtype);                                                                   \
    }                                                                                              \
    BAREMPI_DEFINE(int, struct_name,                                                               \
                   (int count, const int* lengths, const MPI_Aint* offsets,                        \
                    const MPI_Datatype* types, MPI_Datatype* newtype)) {                           \
        return structure(__func__, count, lengths, offsets, types, newtype);                       \
    }
BAREMPI_BY_BYTES(Type_create_hvector, Type_create_hindexed, Type_create_struct)
BAREMPI_BY_BYTES(Type_hvector, Type_hindexed, Type_struct)

BAREMPI_DEFINE(int, Type_indexed,
               (int count, const int* lengths, const int* offsets, BAREMPI_OLD_NEW)) {
    return indexed(__func__, MPI_COMBINER_INDEXED, count, lengths, offsets, oldtype, newtype);
}

BAREMPI_DEFINE(int, Type_create_indexed_block,
               (int count, int length, const int* offsets, BAREMPI_OLD_NEW)) {
    return indexed(__func__, MPI_COMBINER_INDEXED_BLOCK, count, &length, offsets, oldtype, newtype);
}

BAREMPI_DEFINE(int, Type_create_hindexed_block,
               (int count, int length, const MPI_Aint* offsets, BAREMPI_OLD_NEW)) {
    return indexed(__func__, MPI_COMBINER_HINDEXED_BLOCK, count, &length, offsets, oldtype,
                   newtype);
}

BAREMPI_DEFINE(int, Type_create_subarray,
               (int ndims, const int* sizes, const int* subsizes, const int* starts, int order,
                BAREMPI_OLD_NEW)) {
    return construct(__func__, newtype, [&] {
        const Recipe recipe{
            MPI_COMBINER_SUBARRAY,
            joined({ndims}, {ARRAY(sizes, ndims), ARRAY(subsizes, ndims), ARRAY(starts, ndims)})};
        return array_part(ndims, order, oldtype, recipe, [&](int d) {
            if (sizes[d] <= 0 || subsizes[d] < 0 || starts[d] < 0 ||
                starts[d] > sizes[d] - subsizes[d]) {
                fail(MPI_ERR_ARG, "in dimension %d, %d elements from %d on are not within %d", d,
                     subsizes[d], starts[d], sizes[d]);
            }
            return Slice{sizes[d], starts[d], subsizes[d], int64_t{sizes[d]} + 1};
        });
    });
}

BAREMPI_DEFINE(int, Type_create_darray,
               (int size, int rank, int ndims, const int* gsizes, const int* distribs,
                const int* dargs, const int* psizes, int order, BAREMPI_OLD_NEW)) {
    return construct(__func__, newtype, [&] {
        const Recipe recipe{
            MPI_COMBINER_DARRAY,
            joined({size, rank, ndims}, {ARRAY(gsizes, ndims), ARRAY(distribs, ndims),
                                         ARRAY(dargs, ndims), ARRAY(psizes, ndims)})};
        if (rank < 0 || rank >= size) {
            fail(MPI_ERR_RANK, "rank %d is not among %d", rank, size);
        }
        int below = size; // The grid of processes is in row-major order, whatever the array's is.
        return array_part(ndims, order, oldtype, recipe, [&](int d) {
            if (psizes[d] <= 0 || below % psizes[d] != 0 ||
                (d == ndims - 1 && below != psizes[d])) {
                fail(MPI_ERR_ARG, "the grid does not have %d processes", size);
            }
            below /= psizes[d];
            return distribute(gsizes[d], distribs[d], dargs[d], psizes[d],
                              rank / below % psizes[d]);
        });
    });
}

BAREMPI_DEFINE(int, Type_create_resized,
               (MPI_Datatype oldtype, MPI_Aint lb, MPI_Aint extent, MPI_Datatype* newtype)) {
    return construct(__func__, newtype, [&] {
        return Datatype(Layout::of({{0, 1, shared(oldtype)}}).resized(lb, extent),
                        {MPI_COMBINER_RESIZED, {}, {lb, extent}, {shared(oldtype)}});
    });
}

BAREMPI_DEFINE(int, Type_dup, (BAREMPI_OLD_NEW)) {
    return construct(__func__, newtype, [&] {
        Datatype copy(Layout::of({{0, 1, shared(oldtype)}}),
                      {MPI_COMBINER_DUP, {}, {}, {shared(oldtype)}});
        copy.is_committed = datatype_of(oldtype).is_committed;
        *newtype = MPI_DATATYPE_NULL;
        datatype_of(oldtype).attributes.copy_to(oldtype, copy.attributes);
        return copy;
    });
}

BAREMPI_DEFINE(int, Type_create_f90_integer, (int r, MPI_Datatype* newtype)) {
    return parameterized(__func__, MPI_COMBINER_F90_INTEGER, 0, r, newtype);
}

BAREMPI_DEFINE(int, Type_create_f90_real, (int p, int r, MPI_Datatype* newtype)) {
    return parameterized(__func__, MPI_COMBINER_F90_REAL, p, r, newtype);
}

BAREMPI_DEFINE(int, Type_create_f90_complex, (int p, int r, MPI_Datatype* newtype)) {
    return parameterized(__func__, MPI_COMBINER_F90_COMPLEX, p, r, newtype);
}

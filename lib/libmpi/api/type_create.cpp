// Making derived datatypes.
#include "libmpi/api/arguments.h"
#include "libmpi/datatype/arrays.h"

namespace barempi::mpi::api {
namespace {

DatatypePointer shared(MPI_Datatype handle) {
    return datatype_of(handle).shared_from_this();
}

using Numbers = std::vector<MPI_Count>;

Numbers joined(Numbers all, std::initializer_list<Numbers> rest) {
    for (const Numbers& part : rest) {
        all.insert(all.end(), part.begin(), part.end());
    }
    return all;
}

Numbers numbers_of(const int* values, int count, const char* name) {
    return Counts(values, name).first(count);
}

int64_t checked_block_length(MPI_Count length) {
    if (length < 0) {
        fail(MPI_ERR_ARG, "the block length %ld is negative", length);
    }
    return length;
}

template <typename Make> void construct(MPI_Datatype* newtype, Make make) {
    MPI_Datatype& out = REQUIRED(newtype);
    out = instance().datatypes.add(std::make_shared<Datatype>(make()));
}

Run strided_run(MPI_Count count, MPI_Count length, int64_t stride, MPI_Datatype oldtype) {
    return {.offset = 0,
            .length = checked_block_length(length),
            .type = shared(oldtype),
            .count = static_cast<int64_t>(checked_count(count)),
            .stride = stride};
}

/// An array of one length, or of one type, stands for the same in every block.
Datatype list_blocks(int combiner, const Numbers& lengths, const Numbers& offsets,
                     std::span<const MPI_Datatype> types) {
    const bool in_extents =
        combiner == MPI_COMBINER_INDEXED || combiner == MPI_COMBINER_INDEXED_BLOCK;
    TypeContents contents{combiner, {std::ssize(offsets)}};
    contents.integers.insert(contents.integers.end(), lengths.begin(), lengths.end());
    std::ranges::transform(types, std::back_inserter(contents.types), shared);
    std::ranges::for_each(lengths, checked_block_length);
    std::vector<Run> runs;
    runs.reserve(offsets.size());
    for (size_t index = 0; index < offsets.size(); index++) {
        const DatatypePointer& type = contents.types[index % types.size()];
        runs.push_back({offsets[index] * (in_extents ? type->extent() : 1),
                        lengths[index % lengths.size()], type});
    }
    Numbers& kept = in_extents ? contents.integers : contents.addresses;
    kept.insert(kept.end(), offsets.begin(), offsets.end());
    return Datatype(Layout::of(std::move(runs), combiner == MPI_COMBINER_STRUCT),
                    std::move(contents));
}

void indexed(int combiner, MPI_Count count, Counts lengths, Counts displacements,
             MPI_Datatype oldtype, MPI_Datatype* newtype) {
    construct(newtype, [&] {
        const Numbers offsets = displacements.first(static_cast<int64_t>(checked_count(count)));
        const bool even =
            combiner == MPI_COMBINER_INDEXED_BLOCK || combiner == MPI_COMBINER_HINDEXED_BLOCK;
        return list_blocks(combiner, lengths.first(even ? 1 : count), offsets, {&oldtype, 1});
    });
}

/// `slice(dimension)` checks and describes each dimension.
template <typename Describe>
Datatype array_part(int ndims, int order, MPI_Datatype oldtype, TypeContents contents,
                    Describe slice) {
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
    contents.integers.push_back(order);
    contents.types = {shared(oldtype)};
    return Datatype(slice_array(slices, contents.types[0]), contents);
}

Slice distribute(int64_t size, int distribution, int argument, int64_t parts, int64_t place) {
    const bool is_default = argument == caller_abi->default_darg;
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
void parameterized(int combiner, int p, int r, MPI_Datatype* newtype) {
    MPI_Datatype& known = instance().fortran_kinds[{combiner, p, r}];
    if (!known) {
        MPI_Datatype kind = fortran_kind(combiner, p, r);
        if (kind == MPI_DATATYPE_NULL) {
            fail(MPI_ERR_ARG, "no type has that precision and range");
        }
        auto type = std::make_shared<Datatype>(
            Layout::of({{0, 1, shared(kind)}}),
            TypeContents{combiner,
                         combiner == MPI_COMBINER_F90_INTEGER ? Numbers{r} : Numbers{p, r}});
        type->is_committed = true;
        known = type->predefined = instance().datatypes.add(type);
    }
    REQUIRED(newtype) = known;
}

void MPI_Type_contiguous(MPI_Count count, MPI_Datatype oldtype, MPI_Datatype* newtype) {
    construct(newtype, [&] {
        const auto length = static_cast<int64_t>(checked_count(count));
        return Datatype(Layout::of({{0, length, shared(oldtype)}}),
                        {MPI_COMBINER_CONTIGUOUS, {count}, {}, {shared(oldtype)}});
    });
}

void MPI_Type_vector(MPI_Count count, MPI_Count length, MPI_Count stride, MPI_Datatype oldtype,
                     MPI_Datatype* newtype) {
    construct(newtype, [&] {
        const Run run = strided_run(count, length, stride * datatype_of(oldtype).extent(), oldtype);
        return Datatype(Layout::of({run}),
                        {MPI_COMBINER_VECTOR, {count, length, stride}, {}, {run.type}});
    });
}

/// Also MPI_Type_hvector.
void MPI_Type_create_hvector(MPI_Count count, MPI_Count length, MPI_Aint stride,
                             MPI_Datatype oldtype, MPI_Datatype* newtype) {
    construct(newtype, [&] {
        const Run run = strided_run(count, length, stride, oldtype);
        return Datatype(Layout::of({run}),
                        {MPI_COMBINER_HVECTOR, {count, length}, {stride}, {run.type}});
    });
}

void MPI_Type_indexed(MPI_Count count, Counts lengths, Counts offsets, MPI_Datatype oldtype,
                      MPI_Datatype* newtype) {
    indexed(MPI_COMBINER_INDEXED, count, lengths, offsets, oldtype, newtype);
}

/// Also MPI_Type_hindexed.
void MPI_Type_create_hindexed(MPI_Count count, Counts lengths, const MPI_Aint* offsets,
                              MPI_Datatype oldtype, MPI_Datatype* newtype) {
    indexed(MPI_COMBINER_HINDEXED, count, lengths, {offsets, "array_of_displacements"}, oldtype,
            newtype);
}

void MPI_Type_create_indexed_block(MPI_Count count, MPI_Count length, Counts offsets,
                                   MPI_Datatype oldtype, MPI_Datatype* newtype) {
    indexed(MPI_COMBINER_INDEXED_BLOCK, count, {&length, "blocklength"}, offsets, oldtype, newtype);
}

void MPI_Type_create_hindexed_block(MPI_Count count, MPI_Count length, const MPI_Aint* offsets,
                                    MPI_Datatype oldtype, MPI_Datatype* newtype) {
    indexed(MPI_COMBINER_HINDEXED_BLOCK, count, {&length, "blocklength"},
            {offsets, "array_of_displacements"}, oldtype, newtype);
}

/// Also MPI_Type_struct.
void MPI_Type_create_struct(MPI_Count count, Counts lengths, const MPI_Aint* offsets,
                            const MPI_Datatype* types, MPI_Datatype* newtype) {
    construct(newtype, [&] {
        checked_count(count);
        return list_blocks(MPI_COMBINER_STRUCT, lengths.first(count),
                           Counts(offsets, "array_of_displacements").first(count),
                           ARRAY(types, count));
    });
}

void MPI_Type_create_subarray(int ndims, Counts sizes, Counts subsizes, Counts starts, int order,
                              MPI_Datatype oldtype, MPI_Datatype* newtype) {
    construct(newtype, [&] {
        const TypeContents contents{
            MPI_COMBINER_SUBARRAY,
            joined({ndims}, {sizes.first(ndims), subsizes.first(ndims), starts.first(ndims)})};
        return array_part(ndims, order, oldtype, contents, [&](int d) {
            if (sizes[d] <= 0 || subsizes[d] < 0 || starts[d] < 0 ||
                starts[d] > sizes[d] - subsizes[d]) {
                fail(MPI_ERR_ARG, "in dimension %d, %ld elements from %ld on are not within %ld", d,
                     subsizes[d], starts[d], sizes[d]);
            }
            return Slice{sizes[d], starts[d], subsizes[d], sizes[d] + 1};
        });
    });
}

void MPI_Type_create_darray(int size, int rank, int ndims, Counts gsizes, const int* distribs,
                            const int* dargs, const int* psizes, int order, MPI_Datatype oldtype,
                            MPI_Datatype* newtype) {
    construct(newtype, [&] {
        const TypeContents contents{
            MPI_COMBINER_DARRAY,
            joined({size, rank, ndims},
                   {gsizes.first(ndims), numbers_of(distribs, ndims, "distribs"),
                    numbers_of(dargs, ndims, "dargs"), numbers_of(psizes, ndims, "psizes")})};
        if (rank < 0 || rank >= size) {
            fail(MPI_ERR_RANK, "rank %d is not among %d", rank, size);
        }
        int below = size; // The grid of processes is in row-major order, whatever the array's is.
        return array_part(ndims, order, oldtype, contents, [&](int d) {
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

void MPI_Type_create_resized(MPI_Datatype oldtype, MPI_Aint lb, MPI_Aint extent,
                             MPI_Datatype* newtype) {
    construct(newtype, [&] {
        return Datatype(Layout::of({{0, 1, shared(oldtype)}}).resized(lb, extent),
                        {MPI_COMBINER_RESIZED, {}, {lb, extent}, {shared(oldtype)}});
    });
}

void MPI_Type_dup(MPI_Datatype oldtype, MPI_Datatype* newtype) {
    construct(newtype, [&] {
        Datatype copy(Layout::of({{0, 1, shared(oldtype)}}),
                      {MPI_COMBINER_DUP, {}, {}, {shared(oldtype)}});
        copy.is_committed = datatype_of(oldtype).is_committed;
        *newtype = MPI_DATATYPE_NULL;
        datatype_of(oldtype).attributes.copy_to(oldtype, copy.attributes);
        return copy;
    });
}

void MPI_Type_create_f90_integer(int r, MPI_Datatype* newtype) {
    parameterized(MPI_COMBINER_F90_INTEGER, 0, r, newtype);
}

void MPI_Type_create_f90_real(int p, int r, MPI_Datatype* newtype) {
    parameterized(MPI_COMBINER_F90_REAL, p, r, newtype);
}

void MPI_Type_create_f90_complex(int p, int r, MPI_Datatype* newtype) {
    parameterized(MPI_COMBINER_F90_COMPLEX, p, r, newtype);
}

} // namespace
} // namespace barempi::mpi::api

#include "entry_points/type_create.inc"

// Asking about datatypes, and packing with them.
#include "libmpi/bindings/binding.h"

#include <climits>

namespace barempi::mpi {
namespace {

template <typename Number>
int get_bounds(const char* function, MPI_Datatype datatype, bool is_true, Number* lb,
               Number* extent) {
    return guarded(function, [&] {
        const Datatype& type = datatype_of(datatype);
        REQUIRED(lb) = is_true ? type.true_lb : type.lb;
        REQUIRED(extent) = is_true ? type.true_ub - type.true_lb : type.extent();
    });
}

/// The next `size` bytes of a packed buffer. The position moves past them.
template <typename Position>
std::byte* advance(const void* buffer, Position capacity, Position* position, size_t size) {
    if (REQUIRED(position) < 0 || capacity < 0) {
        fail(MPI_ERR_ARG, "the position or the size of the packed buffer is negative");
    }
    if (!fits(*position, size, capacity)) {
        fail(MPI_ERR_TRUNCATE, "%zu bytes from position %ld on are not within the buffer's %ld",
             size, int64_t{*position}, int64_t{capacity});
    }
    if (size > 0 && is_null_buffer(buffer, *position)) {
        fail(MPI_ERR_BUFFER, "the packed buffer is a null pointer");
    }
    return pointer_to(address_of(buffer) + std::exchange(*position, *position + size));
}

size_t external_size(const char* datarep, int count, MPI_Datatype datatype) {
    if (std::string_view(&REQUIRED(datarep)) != "external32") {
        fail(MPI_ERR_UNSUPPORTED_DATAREP, "the representation \"%s\" is not external32", datarep);
    }
    return checked_count(count) * datatype_of(datatype).external_size;
}

/// A derived one gets a handle of its own, which the program frees.
MPI_Datatype hand_out(const DatatypePointer& type) {
    if (type->is_predefined()) {
        return type->predefined;
    }
    auto copy = std::make_shared<Datatype>(Layout::of({{0, 1, type}}), type->recipe);
    copy->is_committed = type->is_committed;
    copy->name = type->name;
    return runtime().datatypes.add(std::move(copy));
}

} // namespace
} // namespace barempi::mpi

using namespace barempi;
using namespace barempi::mpi;

BAREMPI_DEFINE(int, Type_commit, (MPI_Datatype * datatype)) {
    return guarded(__func__, [&] { datatype_of(REQUIRED(datatype)).is_committed = true; });
}

BAREMPI_DEFINE(int, Type_free, (MPI_Datatype * datatype)) {
    return guarded(__func__, [&] {
        Datatype& type = datatype_of(REQUIRED(datatype));
        if (type.is_predefined()) {
            fail(MPI_ERR_TYPE, "a predefined datatype cannot be freed");
        }
        type.attributes.erase_all(*datatype);
        runtime().datatypes.remove(std::exchange(*datatype, MPI_DATATYPE_NULL));
    });
}

BAREMPI_DEFINE(int, Type_size, (MPI_Datatype datatype, int* size)) {
    return guarded(__func__, [&] {
        const int64_t bytes = datatype_of(datatype).size;
        REQUIRED(size) = bytes <= INT_MAX ? static_cast<int>(bytes) : MPI_UNDEFINED;
    });
}

BAREMPI_DEFINE(int, Type_size_x, (MPI_Datatype datatype, MPI_Count* size)) {
    return guarded(__func__, [&] { REQUIRED(size) = datatype_of(datatype).size; });
}

#define BAREMPI_BOUNDS(name, Number, is_true)                                                      \
    BAREMPI_DEFINE(int, name, (MPI_Datatype datatype, Number lb[], Number extent[])) {             \
        return get_bounds(__func__, datatype, is_true, lb, extent);                                \
    }
BAREMPI_BOUNDS(Type_get_extent, MPI_Aint, false)
BAREMPI_BOUNDS(Type_get_extent_x, MPI_Count, false)
BAREMPI_BOUNDS(Type_get_true_extent, MPI_Aint, true)
BAREMPI_BOUNDS(Type_get_true_extent_x, MPI_Count, true)

BAREMPI_DEFINE(int, Type_extent, (MPI_Datatype datatype, MPI_Aint* extent)) {
    return guarded(__func__, [&] { REQUIRED(extent) = datatype_of(datatype).extent(); });
}

BAREMPI_DEFINE(int, Type_lb, (MPI_Datatype datatype, MPI_Aint* displacement)) {
    return guarded(__func__, [&] { REQUIRED(displacement) = datatype_of(datatype).lb; });
}

BAREMPI_DEFINE(int, Type_ub, (MPI_Datatype datatype, MPI_Aint* displacement)) {
    return guarded(__func__, [&] { REQUIRED(displacement) = datatype_of(datatype).ub; });
}

BAREMPI_DEFINE(int, Type_get_envelope,
               (MPI_Datatype datatype, int* num_integers, int* num_addresses, int* num_datatypes,
                int* combiner)) {
    return guarded(__func__, [&] {
        const Recipe& recipe = datatype_of(datatype).recipe;
        REQUIRED(num_integers) = static_cast<int>(recipe.integers.size());
        REQUIRED(num_addresses) = static_cast<int>(recipe.addresses.size());
        REQUIRED(num_datatypes) = static_cast<int>(recipe.types.size());
        REQUIRED(combiner) = recipe.combiner;
    });
}

BAREMPI_DEFINE(int, Type_get_contents,
               (MPI_Datatype datatype, int max_integers, int max_addresses, int max_datatypes,
                int* integers, MPI_Aint* addresses, MPI_Datatype* datatypes)) {
    return guarded(__func__, [&] {
        const Recipe& recipe = datatype_of(datatype).recipe;
        if (recipe.combiner == MPI_COMBINER_NAMED) {
            fail(MPI_ERR_TYPE, "a named datatype has no contents");
        }
        if (ARRAY(integers, max_integers).size() < recipe.integers.size() ||
            ARRAY(addresses, max_addresses).size() < recipe.addresses.size() ||
            ARRAY(datatypes, max_datatypes).size() < recipe.types.size()) {
            fail(MPI_ERR_ARG, "an array is shorter than MPI_Type_get_envelope says");
        }
        std::ranges::copy(recipe.integers, integers);
        std::ranges::copy(recipe.addresses, addresses);
        std::ranges::transform(recipe.types, datatypes, hand_out);
    });
}

BAREMPI_DEFINE(int, Type_match_size, (int typeclass, int size, MPI_Datatype* datatype)) {
    return guarded(__func__, [&] {
        using List = std::vector<MPI_Datatype>;
        const List candidates =
            typeclass == MPI_TYPECLASS_INTEGER
                ? List{MPI_INTEGER1, MPI_INTEGER2, MPI_INTEGER4, MPI_INTEGER8, MPI_INTEGER16}
            : typeclass == MPI_TYPECLASS_REAL ? List{MPI_REAL2, MPI_REAL4, MPI_REAL8, MPI_REAL16}
            : typeclass == MPI_TYPECLASS_COMPLEX
                ? List{MPI_COMPLEX4, MPI_COMPLEX8, MPI_COMPLEX16, MPI_COMPLEX32}
                : List{};
        const auto found =
            std::ranges::find(candidates, size, [](auto each) { return datatype_of(each).size; });
        if (found == candidates.end()) {
            fail(MPI_ERR_ARG, "no datatype of class %d has %d bytes", typeclass, size);
        }
        REQUIRED(datatype) = *found;
    });
}

BAREMPI_DEFINE(int, Type_set_name, (MPI_Datatype datatype, const char* type_name)) {
    return guarded(__func__, [&] { datatype_of(datatype).name = &REQUIRED(type_name); });
}

BAREMPI_DEFINE(int, Type_get_name, (MPI_Datatype datatype, char* type_name, int* resultlen)) {
    return guarded(__func__, [&] {
        REQUIRED(resultlen) =
            give_text(datatype_of(datatype).name, type_name, MPI_MAX_OBJECT_NAME - 1);
    });
}

BAREMPI_DEFINE(int, Get_address, (const void* location, MPI_Aint* address)) {
    return guarded(__func__, [&] { REQUIRED(address) = reinterpret_cast<MPI_Aint>(location); });
}

BAREMPI_DEFINE(int, Address, (const void* location, MPI_Aint* address)) {
    return PMPI_Get_address(location, address);
}

BAREMPI_DEFINE(MPI_Aint, Aint_add, (MPI_Aint base, MPI_Aint disp)) {
    return base + disp;
}

BAREMPI_DEFINE(MPI_Aint, Aint_diff, (MPI_Aint addr1, MPI_Aint addr2)) {
    return addr1 - addr2;
}

BAREMPI_DEFINE(int, Pack,
               (const void* inbuf, int incount, MPI_Datatype datatype, void* outbuf, int outsize,
                int* position, MPI_Comm comm)) {
    return guarded(__func__, comm, [&] {
        communicator_of(comm);
        const Buffer data = buffer_of(inbuf, incount, datatype);
        data.pack(advance(outbuf, outsize, position, data.size));
    });
}

BAREMPI_DEFINE(int, Unpack,
               (const void* inbuf, int insize, int* position, void* outbuf, int outcount,
                MPI_Datatype datatype, MPI_Comm comm)) {
    return guarded(__func__, comm, [&] {
        communicator_of(comm);
        const Buffer data = buffer_of(outbuf, outcount, datatype);
        data.unpack({advance(inbuf, insize, position, data.size), data.size});
    });
}

BAREMPI_DEFINE(int, Pack_size, (int incount, MPI_Datatype datatype, MPI_Comm comm, int* size)) {
    return guarded(__func__, comm, [&] {
        communicator_of(comm);
        const size_t bytes =
            Buffer::of(nullptr, checked_count(incount), datatype_of(datatype)).size;
        REQUIRED(size) = bytes <= INT_MAX ? static_cast<int>(bytes) : MPI_UNDEFINED;
    });
}

BAREMPI_DEFINE(int, Pack_external,
               (const char* datarep, const void* inbuf, int incount, MPI_Datatype datatype,
                void* outbuf, MPI_Aint outsize, MPI_Aint* position)) {
    return guarded(__func__, [&] {
        buffer_of(inbuf, incount, datatype);
        pack_external(
            inbuf, incount, datatype_of(datatype),
            advance(outbuf, outsize, position, external_size(datarep, incount, datatype)));
    });
}

BAREMPI_DEFINE(int, Unpack_external,
               (const char* datarep, const void* inbuf, MPI_Aint insize, MPI_Aint* position,
                void* outbuf, int outcount, MPI_Datatype datatype)) {
    return guarded(__func__, [&] {
        buffer_of(outbuf, outcount, datatype);
        unpack_external(
            advance(inbuf, insize, position, external_size(datarep, outcount, datatype)), outbuf,
            outcount, datatype_of(datatype));
    });
}

BAREMPI_DEFINE(int, Pack_external_size,
               (const char* datarep, int incount, MPI_Datatype datatype, MPI_Aint* size)) {
    return guarded(__func__, [&] {
        REQUIRED(size) = static_cast<MPI_Aint>(external_size(datarep, incount, datatype));
    });
}

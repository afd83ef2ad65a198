// Packing data into a program's own buffer, as it lies in memory or as external32.
#include "libmpi/api/arguments.h"

namespace barempi::mpi::api {
namespace {

/// Gives the next `size` bytes of a packed buffer, and moves the position past them.
std::byte* advance(const void* buffer, MPI_Count capacity, CountRef position, size_t size) {
    const MPI_Count start = position.get();
    if (start < 0 || capacity < 0) {
        fail(MPI_ERR_ARG, "the position or the size of the packed buffer is negative");
    }
    if (!fits(start, size, capacity)) {
        fail(MPI_ERR_TRUNCATE, "%zu bytes from position %ld on are not within the buffer's %ld",
             size, start, capacity);
    }
    if (size > 0 && is_null_buffer(buffer, start)) {
        fail(MPI_ERR_BUFFER, "the packed buffer is a null pointer");
    }
    position.set(start + static_cast<MPI_Count>(size));
    return pointer_to(address_of(buffer) + start);
}

size_t external_size(const char* datarep, MPI_Count count, MPI_Datatype datatype) {
    if (std::string_view(&REQUIRED(datarep)) != "external32") {
        fail(MPI_ERR_UNSUPPORTED_DATAREP, "the representation \"%s\" is not external32", datarep);
    }
    return checked_count(count) * datatype_of(datatype).external_size;
}

void MPI_Pack(const void* inbuf, MPI_Count incount, MPI_Datatype datatype, void* outbuf,
              MPI_Count outsize, CountRef position, MPI_Comm comm) {
    communicator_of(comm);
    const Buffer data = buffer_of(inbuf, incount, datatype);
    data.pack(advance(outbuf, outsize, position, data.size));
}

void MPI_Unpack(const void* inbuf, MPI_Count insize, CountRef position, void* outbuf,
                MPI_Count outcount, MPI_Datatype datatype, MPI_Comm comm) {
    communicator_of(comm);
    const Buffer data = buffer_of(outbuf, outcount, datatype);
    data.unpack({advance(inbuf, insize, position, data.size), data.size});
}

void MPI_Pack_size(MPI_Count incount, MPI_Datatype datatype, MPI_Comm comm, CountRef size) {
    communicator_of(comm);
    const Buffer data = Buffer::of(nullptr, checked_count(incount), datatype_of(datatype));
    size.set(static_cast<MPI_Count>(data.size));
}

void MPI_Pack_external(const char* datarep, const void* inbuf, MPI_Count incount,
                       MPI_Datatype datatype, void* outbuf, MPI_Aint outsize, MPI_Aint* position) {
    buffer_of(inbuf, incount, datatype);
    const size_t size = external_size(datarep, incount, datatype);
    pack_external(inbuf, incount, datatype_of(datatype),
                  advance(outbuf, outsize, {position, "position"}, size));
}

void MPI_Unpack_external(const char* datarep, const void* inbuf, MPI_Aint insize,
                         MPI_Aint* position, void* outbuf, MPI_Count outcount,
                         MPI_Datatype datatype) {
    buffer_of(outbuf, outcount, datatype);
    const size_t size = external_size(datarep, outcount, datatype);
    unpack_external(advance(inbuf, insize, {position, "position"}, size), outbuf, outcount,
                    datatype_of(datatype));
}

void MPI_Pack_external_size(const char* datarep, MPI_Count incount, MPI_Datatype datatype,
                            MPI_Aint* size) {
    REQUIRED(size) = static_cast<MPI_Aint>(external_size(datarep, incount, datatype));
}

} // namespace
} // namespace barempi::mpi::api

#include "entry_points/pack.inc"

// The collectives that only move data.
#include "libmpi/collectives/movement.h"

#include "libmpi/bindings/collective.h"

namespace barempi::mpi {
namespace {

using collectives::Blocks;
using collectives::Kind;
using collectives::Round;

/// The three ways in which a call describes a block for each rank. They are looked at only where
/// the standard calls them significant.
auto even(const void* buffer, int count, MPI_Datatype datatype) {
    return [=](const Round& round) { return even_blocks(round, buffer, count, datatype); };
}

auto varying(const void* buffer, const int* counts, const int* displacements,
             MPI_Datatype datatype) {
    return [=](const Round& round) {
        required(counts, "the array of counts");
        required(displacements, "the array of displacements");
        const ptrdiff_t extent = datatype_of(datatype).extent;
        return blocks_of(round, buffer, [&](int rank) {
            return BlockPlace{displacements[rank] * extent, checked_count(counts[rank]) * extent};
        });
    };
}

auto typed(const void* buffer, const int* counts, const int* offsets,
           const MPI_Datatype* datatypes) {
    return [=](const Round& round) {
        required(counts, "the array of counts");
        required(offsets, "the array of displacements");
        required(datatypes, "the array of datatypes");
        return blocks_of(round, buffer, [&](int rank) {
            const size_t count = checked_count(counts[rank]);
            return BlockPlace{offsets[rank],
                              count == 0 ? 0 : count * datatype_of(datatypes[rank]).extent};
        });
    };
}

int gather(const char* function, BAREMPI_SEND, auto receive_blocks, int root, MPI_Comm comm) {
    return collective(function, comm, Kind::gather, [&](Round& round, Communicator& communicator) {
        const bool is_root = round.rank() == checked_root(communicator, root);
        const Blocks in = is_root ? receive_blocks(round) : Blocks{};
        const bool in_place = is_root && sendbuf == MPI_IN_PLACE;
        collectives::gather(round, in_place ? in[root] : buffer_of(sendbuf, sendcount, sendtype),
                            in, root);
    });
}

int scatter(const char* function, auto send_blocks, BAREMPI_RECV, int root, MPI_Comm comm) {
    return collective(function, comm, Kind::scatter, [&](Round& round, Communicator& communicator) {
        const bool is_root = round.rank() == checked_root(communicator, root);
        const Blocks out = is_root ? send_blocks(round) : Blocks{};
        const bool in_place = is_root && recvbuf == MPI_IN_PLACE;
        collectives::scatter(round, out,
                             in_place ? out[root] : buffer_of(recvbuf, recvcount, recvtype), root);
    });
}

int allgather(const char* function, BAREMPI_SEND, auto receive_blocks, MPI_Comm comm) {
    return collective(function, comm, Kind::allgather, [&](Round& round, Communicator&) {
        const Blocks blocks = receive_blocks(round);
        if (sendbuf != MPI_IN_PLACE) {
            round.copy(buffer_of(sendbuf, sendcount, sendtype), blocks[round.rank()]);
        }
        collectives::allgather(round, blocks);
    });
}

int alltoall(const char* function, const void* sendbuf, auto send_blocks, auto receive_blocks,
             MPI_Comm comm) {
    return collective(function, comm, Kind::alltoall, [&](Round& round, Communicator&) {
        if (sendbuf == MPI_IN_PLACE) {
            collectives::alltoall_in_place(round, receive_blocks(round));
        } else {
            collectives::alltoall(round, send_blocks(round), receive_blocks(round));
        }
    });
}

} // namespace
} // namespace barempi::mpi

using namespace barempi::mpi;

BAREMPI_DEFINE(int, Barrier, (MPI_Comm comm)) {
    return collective(__func__, comm, Kind::barrier,
                      [](Round& round, Communicator&) { collectives::barrier(round); });
}

BAREMPI_DEFINE(int, Bcast,
               (void* buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm)) {
    return collective(__func__, comm, Kind::bcast, [&](Round& round, Communicator& communicator) {
        collectives::bcast(round, buffer_of(buffer, count, datatype),
                           checked_root(communicator, root));
    });
}

BAREMPI_DEFINE(int, Gather, (BAREMPI_SEND, BAREMPI_RECV, int root, MPI_Comm comm)) {
    return gather(__func__, sendbuf, sendcount, sendtype, even(recvbuf, recvcount, recvtype), root,
                  comm);
}

BAREMPI_DEFINE(int, Gatherv, (BAREMPI_SEND, BAREMPI_RECVV, int root, MPI_Comm comm)) {
    return gather(__func__, sendbuf, sendcount, sendtype,
                  varying(recvbuf, recvcounts, rdispls, recvtype), root, comm);
}

BAREMPI_DEFINE(int, Scatter, (BAREMPI_SEND, BAREMPI_RECV, int root, MPI_Comm comm)) {
    return scatter(__func__, even(sendbuf, sendcount, sendtype), recvbuf, recvcount, recvtype, root,
                   comm);
}

BAREMPI_DEFINE(int, Scatterv, (BAREMPI_SENDV, BAREMPI_RECV, int root, MPI_Comm comm)) {
    return scatter(__func__, varying(sendbuf, sendcounts, sdispls, sendtype), recvbuf, recvcount,
                   recvtype, root, comm);
}

BAREMPI_DEFINE(int, Allgather, (BAREMPI_SEND, BAREMPI_RECV, MPI_Comm comm)) {
    return allgather(__func__, sendbuf, sendcount, sendtype, even(recvbuf, recvcount, recvtype),
                     comm);
}

BAREMPI_DEFINE(int, Allgatherv, (BAREMPI_SEND, BAREMPI_RECVV, MPI_Comm comm)) {
    return allgather(__func__, sendbuf, sendcount, sendtype,
                     varying(recvbuf, recvcounts, rdispls, recvtype), comm);
}

BAREMPI_DEFINE(int, Alltoall, (BAREMPI_SEND, BAREMPI_RECV, MPI_Comm comm)) {
    return alltoall(__func__, sendbuf, even(sendbuf, sendcount, sendtype),
                    even(recvbuf, recvcount, recvtype), comm);
}

BAREMPI_DEFINE(int, Alltoallv, (BAREMPI_SENDV, BAREMPI_RECVV, MPI_Comm comm)) {
    return alltoall(__func__, sendbuf, varying(sendbuf, sendcounts, sdispls, sendtype),
                    varying(recvbuf, recvcounts, rdispls, recvtype), comm);
}

BAREMPI_DEFINE(int, Alltoallw,
               (const void* sendbuf, const int* sendcounts, const int* sdispls,
                const MPI_Datatype* sendtypes, void* recvbuf, const int* recvcounts,
                const int* rdispls, const MPI_Datatype* recvtypes, MPI_Comm comm)) {
    return alltoall(__func__, sendbuf, typed(sendbuf, sendcounts, sdispls, sendtypes),
                    typed(recvbuf, recvcounts, rdispls, recvtypes), comm);
}

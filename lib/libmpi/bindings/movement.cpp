// The collectives that only move data.
#include "libmpi/collectives/movement.h"

#include "libmpi/bindings/collective.h"

namespace barempi::mpi {
namespace {

size_t partners(const Round& round) {
    return round.communicator().partner_count();
}

bool is_root(const Round& round, int root) {
    checked_root(round.communicator(), root);
    return root == (round.is_inter() ? MPI_ROOT : round.rank());
}

/// An intercommunicator has no MPI_IN_PLACE, so there it is refused as a buffer.
bool is_in_place(const Round& round, const void* buffer) {
    return buffer == MPI_IN_PLACE && !round.is_inter();
}

Blocks repeated(Round& round, MutableBytes block, size_t count) {
    const Blocks blocks = round.make_blocks(count);
    std::ranges::fill(blocks, block);
    return blocks;
}

void bcast(Round& round, BAREMPI_BCAST) {
    const bool gives = is_root(round, root);
    if (root == MPI_PROC_NULL) {
        return;
    }
    const Buffer whole = buffer_of(buffer, count, datatype);
    const MutableBytes data = gives ? round.input(whole) : round.output(whole);
    if (!round.is_inter()) [[likely]] {
        collectives::bcast(round, data, root);
    } else if (gives) {
        round.send(round.partner(0), data);
    } else {
        round.receive(round.rank() == 0 ? round.partner(root) : Round::nobody, data);
        collectives::bcast(round, data, 0);
    }
}

/// This rank's own block comes from `sendbuf`, or is there already.
Blocks gathering(Round& round, BAREMPI_SEND, const Spread& in) {
    const bool in_place = is_in_place(round, sendbuf);
    const Blocks blocks = round.make_blocks(partners(round));
    for (int rank = 0; rank < std::ssize(blocks); rank++) {
        blocks[rank] = in_place && rank == round.rank() ? round.input(in.block(rank))
                                                        : round.output(in.block(rank));
    }
    if (!in_place && !round.is_inter()) {
        round.copy(round.input(buffer_of(sendbuf, sendcount, sendtype)), blocks[round.rank()]);
    }
    return blocks;
}

void gather(Round& round, BAREMPI_SEND, const Spread& in, int root) {
    if (is_root(round, root)) {
        collectives::exchange(round, {}, gathering(round, sendbuf, sendcount, sendtype, in));
    } else if (root != MPI_PROC_NULL) {
        round.send(round.partner(root), round.input(buffer_of(sendbuf, sendcount, sendtype)));
    }
}

void scatter(Round& round, const Spread& out, BAREMPI_RECV, int root) {
    if (is_root(round, root)) {
        const Blocks blocks = out.blocks(round, partners(round), &Round::input);
        if (!round.is_inter() && recvbuf != MPI_IN_PLACE) {
            round.copy(blocks[root], round.output(buffer_of(recvbuf, recvcount, recvtype)));
        }
        collectives::exchange(round, blocks, {});
    } else if (root != MPI_PROC_NULL) {
        round.receive(round.partner(root), round.output(buffer_of(recvbuf, recvcount, recvtype)));
    }
}

void allgather(Round& round, BAREMPI_SEND, const Spread& in) {
    const Blocks blocks = gathering(round, sendbuf, sendcount, sendtype, in);
    if (round.is_inter()) {
        const MutableBytes own = round.input(buffer_of(sendbuf, sendcount, sendtype));
        collectives::exchange(round, repeated(round, own, blocks.size()), blocks);
    } else {
        collectives::allgather(round, blocks);
    }
}

void alltoall(Round& round, const Spread& out, const Spread& in) {
    if (is_in_place(round, out.base)) {
        collectives::alltoall_in_place(round, in.blocks(round, partners(round), &Round::in_place));
    } else {
        collectives::exchange(round, out.blocks(round, partners(round), &Round::input),
                              in.blocks(round, partners(round), &Round::output));
    }
}

/// The block of MPI_PROC_NULL is not looked at: from MPI_BOTTOM, it may have no address.
Blocks blocks_for(Round& round, std::span<const int> neighbours, const Spread& spread,
                  MutableBytes (Round::*stage)(const Buffer&)) {
    const Blocks blocks = round.make_blocks(neighbours.size());
    for (size_t index = 0; index < blocks.size(); index++) {
        if (neighbours[index] != MPI_PROC_NULL) {
            blocks[index] = (round.*stage)(spread.block(index));
        }
    }
    return blocks;
}

/// With `same`, every neighbour gets the first block.
void with_neighbours(Round& round, const Spread& out, const Spread& in, bool same = false) {
    const Topology* topology = round.communicator().topology.get();
    if (!topology) {
        fail(MPI_ERR_TOPOLOGY, "the communicator has no topology");
    }
    const size_t count = topology->destinations.size();
    collectives::exchange_with_neighbours(
        round,
        same && count > 0 ? repeated(round, round.input(out.block(0)), count)
                          : blocks_for(round, topology->destinations, out, &Round::input),
        blocks_for(round, topology->sources, in, &Round::in_place));
}

} // namespace
} // namespace barempi::mpi

using namespace barempi::mpi;

BAREMPI_DEFINE_FLAT(Barrier, (MPI_Comm comm)) {
    return collective(__func__, comm, Kind::barrier,
                      [](Round& round) { collectives::barrier(round); });
}

BAREMPI_DEFINE(int, Ibarrier, (MPI_Comm comm, MPI_Request* request)) {
    return start_collective(__func__, comm, Kind::barrier, request,
                            [](Round& round) { collectives::barrier(round); });
}

#define SENT sendbuf, sendcount, sendtype
#define RECEIVED recvbuf, recvcount, recvtype
#define GATHERED Spread::varying(recvbuf, recvcounts, displs, recvtype)
#define BOTH_VARYING                                                                               \
    Spread::varying(sendbuf, sendcounts, sdispls, sendtype),                                       \
        Spread::varying(recvbuf, recvcounts, rdispls, recvtype)
#define BOTH_TYPED                                                                                 \
    Spread::typed(sendbuf, sendcounts, sdispls, sendtypes),                                        \
        Spread::typed(recvbuf, recvcounts, rdispls, recvtypes)

BAREMPI_DEFINE_COLLECTIVE(Bcast, Ibcast, bcast, BAREMPI_BCAST,
                          bcast(round, buffer, count, datatype, root))
BAREMPI_DEFINE_COLLECTIVE(Gather, Igather, gather, BAREMPI_ROOTED,
                          gather(round, SENT, {RECEIVED}, root))
BAREMPI_DEFINE_COLLECTIVE(Gatherv, Igatherv, gather, BAREMPI_GATHERV,
                          gather(round, SENT, GATHERED, root))
BAREMPI_DEFINE_COLLECTIVE(Scatter, Iscatter, scatter, BAREMPI_ROOTED,
                          scatter(round, {SENT}, RECEIVED, root))
BAREMPI_DEFINE_COLLECTIVE(Scatterv, Iscatterv, scatter, BAREMPI_SCATTERV,
                          scatter(round, Spread::varying(sendbuf, sendcounts, displs, sendtype),
                                  RECEIVED, root))
BAREMPI_DEFINE_COLLECTIVE(Allgather, Iallgather, allgather, BAREMPI_EVEN,
                          allgather(round, SENT, {RECEIVED}))
BAREMPI_DEFINE_COLLECTIVE(Allgatherv, Iallgatherv, allgather, BAREMPI_ALLGATHERV,
                          allgather(round, SENT, GATHERED))
BAREMPI_DEFINE_COLLECTIVE(Alltoall, Ialltoall, alltoall, BAREMPI_EVEN,
                          alltoall(round, {SENT}, {RECEIVED}))
BAREMPI_DEFINE_COLLECTIVE(Alltoallv, Ialltoallv, alltoall, BAREMPI_ALLTOALLV,
                          alltoall(round, BOTH_VARYING))
BAREMPI_DEFINE_COLLECTIVE(Alltoallw, Ialltoallw, alltoall, BAREMPI_ALLTOALLW,
                          alltoall(round, BOTH_TYPED))
BAREMPI_DEFINE_COLLECTIVE(Neighbor_allgather, Ineighbor_allgather, neighbours, BAREMPI_EVEN,
                          with_neighbours(round, {SENT}, {RECEIVED}, true))
BAREMPI_DEFINE_COLLECTIVE(Neighbor_allgatherv, Ineighbor_allgatherv, neighbours, BAREMPI_ALLGATHERV,
                          with_neighbours(round, {SENT}, GATHERED, true))
BAREMPI_DEFINE_COLLECTIVE(Neighbor_alltoall, Ineighbor_alltoall, neighbours, BAREMPI_EVEN,
                          with_neighbours(round, {SENT}, {RECEIVED}))
BAREMPI_DEFINE_COLLECTIVE(Neighbor_alltoallv, Ineighbor_alltoallv, neighbours, BAREMPI_ALLTOALLV,
                          with_neighbours(round, BOTH_VARYING))
BAREMPI_DEFINE_COLLECTIVE(Neighbor_alltoallw, Ineighbor_alltoallw, neighbours,
                          BAREMPI_NEIGHBOR_ALLTOALLW, with_neighbours(round, BOTH_TYPED))

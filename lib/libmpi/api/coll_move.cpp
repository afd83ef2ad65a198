// The collectives that only move data. coll/selection.h chooses their algorithms.
#include "libmpi/api/agreement.h"
#include "libmpi/api/overlap.h"
#include "libmpi/coll/gather_scatter.h"
#include "libmpi/coll/intercomm.h"
#include "libmpi/coll/neighbor.h"

namespace barempi::mpi::api {
namespace {

size_t partners(const Schedule& schedule) {
    return schedule.communicator().partner_count();
}

bool is_root(const Schedule& schedule, int root) {
    checked_root(schedule.communicator(), root);
    return root == (schedule.is_inter() ? MPI_ROOT : schedule.rank());
}

BlockList repeated(Schedule& schedule, MutableBytes block, size_t count) {
    const BlockList blocks = schedule.make_blocks(count);
    std::ranges::fill(blocks, block);
    return blocks;
}

/// For a call in which each rank has one block, and some have a block for each rank.
[[gnu::noinline]] void check_blocks(Schedule& schedule, const BlockLayout& own,
                                    const BlockLayout* all, int root = 0) {
    if (schedule.is_inter()) {
        return;
    }
    if (all) {
        refuse_overlap(schedule, own, 1, *all, partners(schedule));
    }
    const bool is_in_all = all && own.base == MPI_IN_PLACE;
    check_agreement(schedule, {.root = root,
                               .own = is_in_all ? all->block(schedule.rank()) : own.block(0),
                               .blocks = all});
}

/// Gives the blocks to gather into. This rank's own is copied from `own`, or is there already.
Blocks blocks_to_gather(Schedule& schedule, const BlockLayout& own, const BlockLayout& in) {
    const bool in_place = is_in_place(schedule, own.base);
    const Blocks blocks =
        in.blocks(schedule, partners(schedule), in_place ? &Schedule::in_place : &Schedule::output);
    if (!in_place && !schedule.is_inter()) {
        schedule.copy(schedule.input(own.block(0)), blocks[schedule.rank()]);
    }
    return blocks;
}

/// Only then does every rank know the size of all blocks, which any algorithm but the linear needs.
bool is_regular(const Schedule& schedule, const BlockLayout& all) {
    return all.form == BlockLayout::Form::even && !schedule.is_inter();
}

void gather(Schedule& schedule, const BlockLayout& own, const BlockLayout& in, int root) {
    if (checker) [[unlikely]] {
        check_blocks(schedule, own, is_root(schedule, root) ? &in : nullptr, root);
    }
    if (is_root(schedule, root)) {
        const Blocks blocks = blocks_to_gather(schedule, own, in);
        is_regular(schedule, in) ? coll::gather(schedule, blocks.whole(), root)
                                 : coll::gather_linear(schedule, blocks);
    } else if (root != MPI_PROC_NULL) {
        const MutableBytes block = schedule.input(own.block(0));
        is_regular(schedule, in) ? coll::gather(schedule, block, root)
                                 : schedule.send(schedule.partner(root), block);
    }
}

void scatter(Schedule& schedule, const BlockLayout& out, const BlockLayout& own, int root) {
    if (checker) [[unlikely]] {
        check_blocks(schedule, own, is_root(schedule, root) ? &out : nullptr, root);
    }
    if (is_root(schedule, root)) {
        const Blocks blocks = out.blocks(schedule, partners(schedule), &Schedule::input);
        if (!schedule.is_inter() && own.base != MPI_IN_PLACE) {
            schedule.copy(blocks[root], schedule.output(own.block(0)));
        }
        is_regular(schedule, out) ? coll::scatter(schedule, blocks.whole(), root)
                                  : coll::scatter_linear(schedule, blocks);
    } else if (root != MPI_PROC_NULL) {
        const MutableBytes block = schedule.output(own.block(0));
        is_regular(schedule, out) ? coll::scatter(schedule, block, root)
                                  : schedule.receive(schedule.partner(root), block);
    }
}

void allgather(Schedule& schedule, const BlockLayout& own, const BlockLayout& in) {
    if (checker) [[unlikely]] {
        check_blocks(schedule, own, &in);
    }
    const Blocks blocks = blocks_to_gather(schedule, own, in);
    if (schedule.is_inter()) {
        coll::alltoall(schedule, repeated(schedule, schedule.input(own.block(0)), blocks.count()),
                       blocks);
    } else {
        coll::allgather(schedule, blocks);
    }
}

void alltoall(Schedule& schedule, const BlockLayout& out, const BlockLayout& in) {
    const size_t count = partners(schedule);
    if (checker) [[unlikely]] {
        refuse_overlap(schedule, out, count, in, count);
        if (in.form == BlockLayout::Form::even) {
            check_blocks(schedule, out, &in);
        }
    }
    if (is_in_place(schedule, out.base)) {
        coll::alltoall_in_place(schedule, in.blocks(schedule, count, &Schedule::in_place));
    } else {
        coll::alltoall(schedule, out.blocks(schedule, count, &Schedule::input),
                       in.blocks(schedule, count, &Schedule::output));
    }
}

/// The block of MPI_PROC_NULL is not looked at: from MPI_BOTTOM, it may have no address.
BlockList blocks_for(Schedule& schedule, std::span<const int> neighbours, const BlockLayout& layout,
                     MutableBytes (Schedule::*stage)(const Buffer&)) {
    const BlockList blocks = schedule.make_blocks(neighbours.size());
    for (size_t index = 0; index < blocks.size(); index++) {
        if (neighbours[index] != MPI_PROC_NULL) {
            blocks[index] = (schedule.*stage)(layout.block(index));
        }
    }
    return blocks;
}

/// With `same`, every neighbour gets the first block.
void with_neighbours(Schedule& schedule, const BlockLayout& out, const BlockLayout& in,
                     bool same = false) {
    const Topology* topology = schedule.communicator().topology.get();
    if (!topology) {
        fail(MPI_ERR_TOPOLOGY, "the communicator has no topology");
    }
    const size_t count = topology->destinations.size();
    coll::neighbor_alltoall_linear(
        schedule,
        same && count > 0 ? repeated(schedule, schedule.input(out.block(0)), count)
                          : blocks_for(schedule, topology->destinations, out, &Schedule::input),
        blocks_for(schedule, topology->sources, in, &Schedule::in_place));
}

/// Also MPI_Ibarrier and MPI_Barrier_init.
[[gnu::flatten]] void MPI_Barrier(Schedule& schedule) {
    coll::barrier_of_both_groups(schedule);
}

/// Also MPI_Ibcast and MPI_Bcast_init.
void MPI_Bcast(Schedule& schedule, void* buffer, MPI_Count count, MPI_Datatype datatype, int root) {
    const bool gives = is_root(schedule, root);
    if (root == MPI_PROC_NULL) {
        return;
    }
    const Buffer whole = buffer_of(buffer, count, datatype);
    if (checker) [[unlikely]] {
        check_agreement(schedule, {.root = root, .own = whole, .is_same_for_all = true});
    }
    const MutableBytes data = gives ? schedule.input(whole) : schedule.output(whole);
    if (!schedule.is_inter()) [[likely]] {
        coll::bcast(schedule, data, root);
    } else if (gives) {
        schedule.send(schedule.partner(0), data);
    } else {
        coll::bcast_from_other_group(schedule, data, root);
    }
}

/// Also MPI_Igather and MPI_Gather_init.
void MPI_Gather(Schedule& schedule, const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
                void* recvbuf, MPI_Count recvcount, MPI_Datatype recvtype, int root) {
    gather(schedule, BlockLayout::even(sendbuf, sendcount, sendtype),
           BlockLayout::even(recvbuf, recvcount, recvtype), root);
}

/// Also MPI_Igatherv and MPI_Gatherv_init.
void MPI_Gatherv(Schedule& schedule, const void* sendbuf, MPI_Count sendcount,
                 MPI_Datatype sendtype, void* recvbuf, Counts recvcounts, Counts displs,
                 MPI_Datatype recvtype, int root) {
    gather(schedule, BlockLayout::even(sendbuf, sendcount, sendtype),
           BlockLayout::varying(recvbuf, recvcounts, displs, recvtype), root);
}

/// Also MPI_Iscatter and MPI_Scatter_init.
void MPI_Scatter(Schedule& schedule, const void* sendbuf, MPI_Count sendcount,
                 MPI_Datatype sendtype, void* recvbuf, MPI_Count recvcount, MPI_Datatype recvtype,
                 int root) {
    scatter(schedule, BlockLayout::even(sendbuf, sendcount, sendtype),
            BlockLayout::even(recvbuf, recvcount, recvtype), root);
}

/// Also MPI_Iscatterv and MPI_Scatterv_init.
void MPI_Scatterv(Schedule& schedule, const void* sendbuf, Counts sendcounts, Counts displs,
                  MPI_Datatype sendtype, void* recvbuf, MPI_Count recvcount, MPI_Datatype recvtype,
                  int root) {
    scatter(schedule, BlockLayout::varying(sendbuf, sendcounts, displs, sendtype),
            BlockLayout::even(recvbuf, recvcount, recvtype), root);
}

/// Also MPI_Iallgather and MPI_Allgather_init.
void MPI_Allgather(Schedule& schedule, const void* sendbuf, MPI_Count sendcount,
                   MPI_Datatype sendtype, void* recvbuf, MPI_Count recvcount,
                   MPI_Datatype recvtype) {
    allgather(schedule, BlockLayout::even(sendbuf, sendcount, sendtype),
              BlockLayout::even(recvbuf, recvcount, recvtype));
}

/// Also MPI_Iallgatherv and MPI_Allgatherv_init.
void MPI_Allgatherv(Schedule& schedule, const void* sendbuf, MPI_Count sendcount,
                    MPI_Datatype sendtype, void* recvbuf, Counts recvcounts, Counts displs,
                    MPI_Datatype recvtype) {
    allgather(schedule, BlockLayout::even(sendbuf, sendcount, sendtype),
              BlockLayout::varying(recvbuf, recvcounts, displs, recvtype));
}

/// Also MPI_Ialltoall and MPI_Alltoall_init.
void MPI_Alltoall(Schedule& schedule, const void* sendbuf, MPI_Count sendcount,
                  MPI_Datatype sendtype, void* recvbuf, MPI_Count recvcount,
                  MPI_Datatype recvtype) {
    alltoall(schedule, BlockLayout::even(sendbuf, sendcount, sendtype),
             BlockLayout::even(recvbuf, recvcount, recvtype));
}

/// Also MPI_Ialltoallv and MPI_Alltoallv_init.
void MPI_Alltoallv(Schedule& schedule, const void* sendbuf, Counts sendcounts, Counts sdispls,
                   MPI_Datatype sendtype, void* recvbuf, Counts recvcounts, Counts rdispls,
                   MPI_Datatype recvtype) {
    alltoall(schedule, BlockLayout::varying(sendbuf, sendcounts, sdispls, sendtype),
             BlockLayout::varying(recvbuf, recvcounts, rdispls, recvtype));
}

/// Also MPI_Ialltoallw and MPI_Alltoallw_init.
void MPI_Alltoallw(Schedule& schedule, const void* sendbuf, Counts sendcounts, Counts sdispls,
                   const MPI_Datatype* sendtypes, void* recvbuf, Counts recvcounts, Counts rdispls,
                   const MPI_Datatype* recvtypes) {
    alltoall(schedule, BlockLayout::typed(sendbuf, sendcounts, sdispls, sendtypes),
             BlockLayout::typed(recvbuf, recvcounts, rdispls, recvtypes));
}

/// Also MPI_Ineighbor_allgather and MPI_Neighbor_allgather_init.
void MPI_Neighbor_allgather(Schedule& schedule, const void* sendbuf, MPI_Count sendcount,
                            MPI_Datatype sendtype, void* recvbuf, MPI_Count recvcount,
                            MPI_Datatype recvtype) {
    with_neighbours(schedule, BlockLayout::even(sendbuf, sendcount, sendtype),
                    BlockLayout::even(recvbuf, recvcount, recvtype), true);
}

/// Also MPI_Ineighbor_allgatherv and MPI_Neighbor_allgatherv_init.
void MPI_Neighbor_allgatherv(Schedule& schedule, const void* sendbuf, MPI_Count sendcount,
                             MPI_Datatype sendtype, void* recvbuf, Counts recvcounts, Counts displs,
                             MPI_Datatype recvtype) {
    with_neighbours(schedule, BlockLayout::even(sendbuf, sendcount, sendtype),
                    BlockLayout::varying(recvbuf, recvcounts, displs, recvtype), true);
}

/// Also MPI_Ineighbor_alltoall and MPI_Neighbor_alltoall_init.
void MPI_Neighbor_alltoall(Schedule& schedule, const void* sendbuf, MPI_Count sendcount,
                           MPI_Datatype sendtype, void* recvbuf, MPI_Count recvcount,
                           MPI_Datatype recvtype) {
    with_neighbours(schedule, BlockLayout::even(sendbuf, sendcount, sendtype),
                    BlockLayout::even(recvbuf, recvcount, recvtype));
}

/// Also MPI_Ineighbor_alltoallv and MPI_Neighbor_alltoallv_init.
void MPI_Neighbor_alltoallv(Schedule& schedule, const void* sendbuf, Counts sendcounts,
                            Counts sdispls, MPI_Datatype sendtype, void* recvbuf, Counts recvcounts,
                            Counts rdispls, MPI_Datatype recvtype) {
    with_neighbours(schedule, BlockLayout::varying(sendbuf, sendcounts, sdispls, sendtype),
                    BlockLayout::varying(recvbuf, recvcounts, rdispls, recvtype));
}

/// Also MPI_Ineighbor_alltoallw and MPI_Neighbor_alltoallw_init.
void MPI_Neighbor_alltoallw(Schedule& schedule, const void* sendbuf, Counts sendcounts,
                            const MPI_Aint* sdispls, const MPI_Datatype* sendtypes, void* recvbuf,
                            Counts recvcounts, const MPI_Aint* rdispls,
                            const MPI_Datatype* recvtypes) {
    with_neighbours(schedule,
                    BlockLayout::typed(sendbuf, sendcounts, {sdispls, "sdispls"}, sendtypes),
                    BlockLayout::typed(recvbuf, recvcounts, {rdispls, "rdispls"}, recvtypes));
}

} // namespace
} // namespace barempi::mpi::api

#include "entry_points/coll_move.inc"

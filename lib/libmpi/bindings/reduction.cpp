// The collectives that combine data.
#include "libmpi/collectives/reduction.h"

#include "libmpi/bindings/collective.h"

namespace barempi::mpi {
namespace {

using collectives::Blocks;
using collectives::Kind;
using collectives::Reduction;
using collectives::Round;

Reduction reduction_of(MPI_Op op, MPI_Datatype handle) {
    const Datatype& datatype = datatype_of(handle);
    return {kernel_of(op, datatype), datatype.extent};
}

const void* input_of(const void* sendbuf, const void* recvbuf) {
    return sendbuf == MPI_IN_PLACE ? recvbuf : sendbuf;
}

int scan(const char* function, BAREMPI_OPERANDS, MPI_Comm comm, bool inclusive) {
    return collective(function, comm, Kind::scan, [&](Round& round, Communicator&) {
        const bool has_result = inclusive || round.rank() > 0;
        collectives::scan(round, reduction_of(op, datatype),
                          buffer_of(input_of(sendbuf, recvbuf), count, datatype),
                          has_result ? buffer_of(recvbuf, count, datatype) : MutableBytes{},
                          inclusive);
    });
}

/// In place, the result belongs at the start of the buffer, where another rank's input still lies.
void reduce_scatter(Round& round, Reduction combine, const Blocks& in, void* recvbuf,
                    bool in_place) {
    const MutableBytes own = in[round.rank()];
    const MutableBytes out = buffer_of(recvbuf, own.size());
    collectives::reduce_scatter(round, combine, in, in_place ? own : out);
    if (in_place && !own.empty()) {
        std::memmove(out.data(), own.data(), own.size());
    }
}

} // namespace
} // namespace barempi::mpi

using namespace barempi;
using namespace barempi::mpi;

BAREMPI_DEFINE(int, Reduce, (BAREMPI_OPERANDS, int root, MPI_Comm comm)) {
    return collective(__func__, comm, Kind::reduce, [&](Round& round, Communicator& communicator) {
        const bool is_root = round.rank() == checked_root(communicator, root);
        collectives::reduce(
            round, reduction_of(op, datatype),
            buffer_of(is_root ? input_of(sendbuf, recvbuf) : sendbuf, count, datatype),
            is_root ? buffer_of(recvbuf, count, datatype) : MutableBytes{}, root);
    });
}

BAREMPI_DEFINE(int, Allreduce, (BAREMPI_OPERANDS, MPI_Comm comm)) {
    return collective(__func__, comm, Kind::allreduce, [&](Round& round, Communicator&) {
        const MutableBytes out = buffer_of(recvbuf, count, datatype);
        collectives::allreduce(round, reduction_of(op, datatype),
                               buffer_of(input_of(sendbuf, recvbuf), out.size()), out);
    });
}

BAREMPI_DEFINE(int, Scan, (BAREMPI_OPERANDS, MPI_Comm comm)) {
    return scan(__func__, sendbuf, recvbuf, count, datatype, op, comm, true);
}

BAREMPI_DEFINE(int, Exscan, (BAREMPI_OPERANDS, MPI_Comm comm)) {
    return scan(__func__, sendbuf, recvbuf, count, datatype, op, comm, false);
}

BAREMPI_DEFINE(int, Reduce_scatter_block, (BAREMPI_OPERANDS, MPI_Comm comm)) {
    return collective(__func__, comm, Kind::reduce_scatter, [&](Round& round, Communicator&) {
        reduce_scatter(round, reduction_of(op, datatype),
                       even_blocks(round, input_of(sendbuf, recvbuf), count, datatype), recvbuf,
                       sendbuf == MPI_IN_PLACE);
    });
}

BAREMPI_DEFINE(int, Reduce_scatter,
               (const void* sendbuf, void* recvbuf, const int* recvcounts, MPI_Datatype datatype,
                MPI_Op op, MPI_Comm comm)) {
    return collective(__func__, comm, Kind::reduce_scatter, [&](Round& round, Communicator&) {
        const Reduction combine = reduction_of(op, datatype);
        required(recvcounts, "the array of counts");
        size_t end = 0;
        const Blocks in = blocks_of(round, input_of(sendbuf, recvbuf), [&](int rank) {
            const size_t size = checked_count(recvcounts[rank]) * combine.extent;
            return BlockPlace{static_cast<ptrdiff_t>(std::exchange(end, end + size)), size};
        });
        reduce_scatter(round, combine, in, recvbuf, sendbuf == MPI_IN_PLACE);
    });
}

BAREMPI_DEFINE(int, Reduce_local, (BAREMPI_OPERANDS)) {
    return guarded(__func__, MPI_COMM_WORLD, [&] {
        const MutableBytes inout = buffer_of(recvbuf, count, datatype);
        reduction_of(op, datatype)(buffer_of(sendbuf, inout.size()), inout, inout);
    });
}

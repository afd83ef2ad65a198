// The collectives that combine data, and the program's own operations.
#include "libmpi/collectives/reduction.h"

#include "libmpi/bindings/collective.h"
#include "libmpi/collectives/movement.h"

namespace barempi::mpi {
namespace {

bool is_predefined(MPI_Op op) {
    const std::array all{MPI_SUM,    MPI_MIN,    MPI_MAX,     MPI_PROD, MPI_BAND,
                         MPI_BOR,    MPI_BXOR,   MPI_LAND,    MPI_LOR,  MPI_LXOR,
                         MPI_MINLOC, MPI_MAXLOC, MPI_REPLACE, MPI_NO_OP};
    return std::ranges::count(all, op) > 0;
}

[[gnu::noinline]] auto& user_op_of(MPI_Op op) {
    auto* user = runtime().ops.find(op);
    if (!user) {
        fail(MPI_ERR_OP, op == MPI_OP_NULL   ? "the operation is MPI_OP_NULL"
                         : is_predefined(op) ? "the operation is a predefined one"
                                             : "the operation is not one, or has been freed");
    }
    return *user;
}

/// A predefined operation also works on a derived type that is made of one predefined type.
Reduction reduction_of(MPI_Op op, MPI_Datatype handle) {
    const Datatype& type = committed_datatype_of(handle);
    if (const Kernel kernel = type.uniform ? type.uniform->kernel_for(op) : nullptr) {
        return {kernel, &type, handle};
    }
    if (is_predefined(op)) {
        fail(MPI_ERR_OP, "the operation is not a reduction that is defined on %s",
             type.uniform ? type.uniform->name.c_str() : "a datatype of several kinds, or none");
    }
    return {nullptr, &type, handle, user_op_of(op)};
}

Reduction reduction_of(Round& round, MPI_Op op, MPI_Datatype handle) {
    const Reduction reduction = reduction_of(op, handle);
    if (round.is_recording()) {
        round.keep(reduction.type->shared_from_this());
    }
    return reduction;
}

struct Operands {
    Bytes in;
    MutableBytes out;
};

Operands operands_of(Round& round, const void* sendbuf, void* recvbuf, int count,
                     MPI_Datatype datatype) {
    const Buffer result = buffer_of(recvbuf, count, datatype);
    if (sendbuf == MPI_IN_PLACE && !round.is_inter()) {
        const MutableBytes both = round.in_place(result);
        return {both, both};
    }
    return {round.input(buffer_of(sendbuf, count, datatype)), round.output(result)};
}

/// For an intercommunicator: the result for this group, at its rank 0.
MutableBytes reduce_for_others(Round& round, const Reduction& op, Bytes in) {
    const MutableBytes result = round.scratch(round.rank() == 0 ? in.size() : 0);
    collectives::reduce(round, op, in, result, 0);
    return result;
}

void reduce(Round& round, BAREMPI_REDUCE) {
    if (checked_root(round.communicator(), root) == MPI_PROC_NULL) {
        return;
    }
    const Reduction reduction = reduction_of(round, op, datatype);
    if (root == MPI_ROOT) {
        round.receive(round.partner(0), round.output(buffer_of(recvbuf, count, datatype)));
    } else if (round.is_inter()) {
        const Bytes result =
            reduce_for_others(round, reduction, round.input(buffer_of(sendbuf, count, datatype)));
        round.send(round.rank() == 0 ? round.partner(root) : Round::nobody, result);
    } else if (round.rank() == root) {
        const auto [in, out] = operands_of(round, sendbuf, recvbuf, count, datatype);
        collectives::reduce(round, reduction, in, out, root);
    } else {
        collectives::reduce(round, reduction, round.input(buffer_of(sendbuf, count, datatype)), {},
                            root);
    }
}

[[gnu::flatten]] void allreduce(Round& round, BAREMPI_OPERANDS) {
    const Reduction reduction = reduction_of(round, op, datatype);
    const auto [in, out] = operands_of(round, sendbuf, recvbuf, count, datatype);
    if (round.is_inter()) [[unlikely]] {
        collectives::trade_between_groups(round, reduce_for_others(round, reduction, in), out);
    } else {
        collectives::allreduce(round, reduction, in, out);
    }
}

void scan(Round& round, BAREMPI_OPERANDS, bool inclusive) {
    intracommunicator_of(round.communicator().handle);
    const Reduction reduction = reduction_of(round, op, datatype);
    const void* input = sendbuf == MPI_IN_PLACE ? recvbuf : sendbuf;
    const auto [in, out] = inclusive || round.rank() > 0
                               ? operands_of(round, sendbuf, recvbuf, count, datatype)
                               : Operands{round.input(buffer_of(input, count, datatype)), {}};
    collectives::scan(round, reduction, in, out, inclusive);
}

/// In place, the result belongs at the start of the buffer, where another rank's input still lies.
/// The rest of the buffer stays as it is, as in other MPIs.
template <typename Count>
void reduce_scatter(Round& round, const void* sendbuf, void* recvbuf, Count count_of,
                    MPI_Datatype datatype, MPI_Op op) {
    const Reduction reduction = reduction_of(round, op, datatype);
    const bool in_place = sendbuf == MPI_IN_PLACE && !round.is_inter();
    size_t total = 0;
    for (int rank = 0; rank < round.size(); rank++) {
        total += checked_count(count_of(rank));
    }
    const MutableBytes all =
        round.input(checked_buffer(in_place ? recvbuf : sendbuf, total, *reduction.type));
    const MutableBytes out = round.output(buffer_of(recvbuf, count_of(round.rank()), datatype));
    const Blocks in = round.make_blocks(round.size());
    MutableBytes rest = all;
    for (int rank = 0; rank < round.size(); rank++) {
        in[rank] = rest.first(count_of(rank) * reduction.type->size);
        rest = rest.subspan(in[rank].size());
    }
    if (round.is_inter()) {
        const Bytes ours = reduce_for_others(round, reduction, all);
        const MutableBytes theirs = round.scratch(ours.size());
        const int leader = round.rank() == 0 ? round.partner(0) : Round::nobody;
        round.swap(leader, ours, leader, theirs);
        collectives::scatter_from_first(round, theirs, in, out);
    } else if (all.data() == out.data() && in[round.rank()].data() != out.data()) {
        const MutableBytes result = round.scratch(out.size());
        collectives::reduce_scatter(round, reduction, in, result);
        round.copy(result, out);
    } else {
        collectives::reduce_scatter(round, reduction, in, out);
    }
}

} // namespace
} // namespace barempi::mpi

using namespace barempi;
using namespace barempi::mpi;

#define OPERANDS sendbuf, recvbuf, count, datatype, op

BAREMPI_DEFINE_COLLECTIVE(Reduce, Ireduce, reduce, BAREMPI_REDUCE, reduce(round, OPERANDS, root))
BAREMPI_DEFINE_COLLECTIVE(Allreduce, Iallreduce, allreduce, BAREMPI_OPERANDS,
                          allreduce(round, OPERANDS))
BAREMPI_DEFINE_COLLECTIVE(Scan, Iscan, scan, BAREMPI_OPERANDS, scan(round, OPERANDS, true))
BAREMPI_DEFINE_COLLECTIVE(Exscan, Iexscan, scan, BAREMPI_OPERANDS, scan(round, OPERANDS, false))
BAREMPI_DEFINE_COLLECTIVE(Reduce_scatter, Ireduce_scatter, reduce_scatter, BAREMPI_REDUCE_SCATTER,
                          reduce_scatter(
                              round, sendbuf, recvbuf,
                              [&](int rank) { return (&REQUIRED(recvcounts))[rank]; }, datatype,
                              op))
BAREMPI_DEFINE_COLLECTIVE(Reduce_scatter_block, Ireduce_scatter_block, reduce_scatter,
                          BAREMPI_REDUCE_BLOCK,
                          reduce_scatter(
                              round, sendbuf, recvbuf, [&](int) { return recvcount; }, datatype,
                              op))

BAREMPI_DEFINE(int, Reduce_local,
               (const void* inbuf, void* inoutbuf, int count, MPI_Datatype datatype, MPI_Op op)) {
    return guarded(__func__, [&] {
        const Reduction reduction = reduction_of(op, datatype);
        const Buffer left = buffer_of(inbuf, count, datatype);
        const Buffer right = buffer_of(inoutbuf, count, datatype);
        if (!reduction.kernel && right.size > 0) {
            // It takes the buffers as they are. A copy of data at MPI_BOTTOM could span terabytes.
            reduction.user.function(const_cast<void*>(inbuf), inoutbuf, &count, &datatype);
            return;
        }
        Round round(*runtime().self, Kind::reduce, nullptr); // It only stages the buffers.
        const Bytes in = round.input(left);
        const MutableBytes inout = round.in_place(right);
        round.combine(reduction, in, inout, inout);
        round.finish();
        round.check();
    });
}

BAREMPI_DEFINE(int, Op_create, (MPI_User_function * user_fn, int commute, MPI_Op* op)) {
    return guarded(__func__, [&] {
        MPI_Op& out = REQUIRED(op);
        REQUIRED(user_fn);
        auto& entry = runtime().ops.add();
        entry.function = user_fn;
        entry.commutes = commute != 0;
        out = entry.handle();
    });
}

BAREMPI_DEFINE(int, Op_commutative, (MPI_Op op, int* commute)) {
    return guarded(__func__, [&] {
        REQUIRED(commute) =
            is_predefined(op) ? op != MPI_REPLACE && op != MPI_NO_OP : user_op_of(op).commutes;
    });
}

BAREMPI_DEFINE(int, Op_free, (MPI_Op * op)) {
    return guarded(__func__, [&] {
        runtime().ops.remove(user_op_of(REQUIRED(op)));
        *op = MPI_OP_NULL;
    });
}

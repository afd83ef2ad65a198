// The collectives that combine data, and the program's own operations. coll/selection.h chooses the
// algorithms.
#include "libmpi/api/agreement.h"
#include "libmpi/api/overlap.h"
#include "libmpi/coll/intercomm.h"
#include "libmpi/coll/scan.h"

namespace barempi::mpi::api {
namespace {

bool is_predefined(MPI_Op op) {
    const std::array all{MPI_SUM,    MPI_MIN,    MPI_MAX,     MPI_PROD, MPI_BAND,
                         MPI_BOR,    MPI_BXOR,   MPI_LAND,    MPI_LOR,  MPI_LXOR,
                         MPI_MINLOC, MPI_MAXLOC, MPI_REPLACE, MPI_NO_OP};
    return std::ranges::count(all, op) > 0;
}

[[gnu::noinline]] auto& user_op_of(MPI_Op op) {
    auto* user = instance().ops.find(op);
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

/// `result_count` is 0 where `recvbuf` is not significant.
[[gnu::noinline]] void check_reduction(Schedule& schedule, const void* sendbuf, void* recvbuf,
                                       MPI_Count count, MPI_Count result_count,
                                       MPI_Datatype datatype, MPI_Op op, int root = 0) {
    const size_t size = reduction_of(op, datatype).type->size * checked_count(count);
    if (result_count > 0) {
        refuse_overlap(schedule, BlockLayout::even(sendbuf, count, datatype), 1,
                       BlockLayout::even(recvbuf, result_count, datatype), 1);
    }
    const Buffer operand{.size = size, .type = datatype};
    check_agreement(schedule, {.root = root, .op = op, .own = operand, .is_same_for_all = true});
}

Reduction reduction_of(Schedule& schedule, MPI_Op op, MPI_Datatype handle) {
    const Reduction reduction = reduction_of(op, handle);
    if (schedule.is_recorded()) {
        schedule.keep(reduction.type->shared_from_this());
    }
    return reduction;
}

struct Operands {
    Bytes in;
    MutableBytes out;
};

Operands operands_of(Schedule& schedule, const void* sendbuf, void* recvbuf, MPI_Count count,
                     MPI_Datatype datatype) {
    const Buffer result = buffer_of(recvbuf, count, datatype);
    if (is_in_place(schedule, sendbuf)) {
        const MutableBytes both = schedule.in_place(result);
        return {both, both};
    }
    return {schedule.input(buffer_of(sendbuf, count, datatype)), schedule.output(result)};
}

/// Also MPI_Ireduce and MPI_Reduce_init.
void MPI_Reduce(Schedule& schedule, const void* sendbuf, void* recvbuf, MPI_Count count,
                MPI_Datatype datatype, MPI_Op op, int root) {
    if (checked_root(schedule.communicator(), root) == MPI_PROC_NULL) {
        return;
    }
    const bool is_root = !schedule.is_inter() && schedule.rank() == root;
    if (checker) [[unlikely]] {
        check_reduction(schedule, sendbuf, recvbuf, count, is_root ? count : 0, datatype, op, root);
    }
    const Reduction reduction = reduction_of(schedule, op, datatype);
    if (root == MPI_ROOT) {
        schedule.receive(schedule.partner(0), schedule.output(buffer_of(recvbuf, count, datatype)));
    } else if (is_root) {
        const auto [in, out] = operands_of(schedule, sendbuf, recvbuf, count, datatype);
        coll::reduce(schedule, reduction, in, out, root);
    } else {
        const Bytes in = schedule.input(buffer_of(sendbuf, count, datatype));
        schedule.is_inter() ? coll::reduce_to_other_group(schedule, reduction, in, root)
                            : coll::reduce(schedule, reduction, in, {}, root);
    }
}

/// Also MPI_Iallreduce and MPI_Allreduce_init.
[[gnu::flatten]] void MPI_Allreduce(Schedule& schedule, const void* sendbuf, void* recvbuf,
                                    MPI_Count count, MPI_Datatype datatype, MPI_Op op) {
    if (checker) [[unlikely]] {
        check_reduction(schedule, sendbuf, recvbuf, count, count, datatype, op);
    }
    const Reduction reduction = reduction_of(schedule, op, datatype);
    const auto [in, out] = operands_of(schedule, sendbuf, recvbuf, count, datatype);
    if (schedule.is_inter()) [[unlikely]] {
        coll::allreduce_between_groups(schedule, reduction, in, out);
    } else {
        coll::allreduce(schedule, reduction, in, out);
    }
}

void scan(Schedule& schedule, const void* sendbuf, void* recvbuf, MPI_Count count,
          MPI_Datatype datatype, MPI_Op op, bool is_inclusive) {
    intracommunicator_of(schedule.communicator().handle);
    const bool has_result = is_inclusive || schedule.rank() > 0;
    if (checker) [[unlikely]] {
        // The first rank of an exclusive scan has no result, but must fail with the others.
        check_reduction(schedule, sendbuf, recvbuf, count,
                        has_result || sendbuf == recvbuf ? count : 0, datatype, op);
    }
    const Reduction reduction = reduction_of(schedule, op, datatype);
    const void* input = sendbuf == MPI_IN_PLACE ? recvbuf : sendbuf;
    const auto [in, out] = has_result
                               ? operands_of(schedule, sendbuf, recvbuf, count, datatype)
                               : Operands{schedule.input(buffer_of(input, count, datatype)), {}};
    coll::scan_recursive_doubling(schedule, reduction, in, out, is_inclusive);
}

/// Also MPI_Iscan and MPI_Scan_init.
void MPI_Scan(Schedule& schedule, const void* sendbuf, void* recvbuf, MPI_Count count,
              MPI_Datatype datatype, MPI_Op op) {
    scan(schedule, sendbuf, recvbuf, count, datatype, op, true);
}

/// Also MPI_Iexscan and MPI_Exscan_init.
void MPI_Exscan(Schedule& schedule, const void* sendbuf, void* recvbuf, MPI_Count count,
                MPI_Datatype datatype, MPI_Op op) {
    scan(schedule, sendbuf, recvbuf, count, datatype, op, false);
}

/// In place, the result belongs at the start of the buffer, where another rank's input still lies.
/// The rest of the buffer stays as it is, as in other MPIs.
void reduce_scatter(Schedule& schedule, const void* sendbuf, void* recvbuf,
                    FunctionRef<MPI_Count(int rank)> count_of, MPI_Datatype datatype, MPI_Op op) {
    size_t total = 0;
    for (int rank = 0; rank < schedule.size(); rank++) {
        total += checked_count(count_of(rank));
    }
    if (checker) [[unlikely]] {
        check_reduction(schedule, sendbuf, recvbuf, static_cast<MPI_Count>(total),
                        count_of(schedule.rank()), datatype, op);
    }
    const Reduction reduction = reduction_of(schedule, op, datatype);
    const void* input = is_in_place(schedule, sendbuf) ? recvbuf : sendbuf;
    const MutableBytes all = schedule.input(checked_buffer(input, total, *reduction.type));
    const MutableBytes out =
        schedule.output(buffer_of(recvbuf, count_of(schedule.rank()), datatype));
    const BlockList in = schedule.make_blocks(schedule.size());
    for (size_t rank = 0, begin = 0; rank < in.size(); begin += in[rank++].size()) {
        const size_t size = count_of(static_cast<int>(rank)) * reduction.type->size;
        in[rank] = coll::part_of(all, {begin, begin + size});
    }
    if (schedule.is_inter()) {
        coll::reduce_scatter_between_groups(schedule, reduction, all, in, out);
    } else {
        coll::reduce_scatter(schedule, reduction, in, out);
    }
}

/// Also MPI_Ireduce_scatter and MPI_Reduce_scatter_init.
void MPI_Reduce_scatter(Schedule& schedule, const void* sendbuf, void* recvbuf, Counts recvcounts,
                        MPI_Datatype datatype, MPI_Op op) {
    auto count_of = [&](int rank) { return recvcounts[rank]; };
    reduce_scatter(schedule, sendbuf, recvbuf, count_of, datatype, op);
}

/// Also MPI_Ireduce_scatter_block and MPI_Reduce_scatter_block_init.
void MPI_Reduce_scatter_block(Schedule& schedule, const void* sendbuf, void* recvbuf,
                              MPI_Count recvcount, MPI_Datatype datatype, MPI_Op op) {
    auto count_of = [&](int /*rank*/) { return recvcount; };
    reduce_scatter(schedule, sendbuf, recvbuf, count_of, datatype, op);
}

void MPI_Reduce_local(const void* inbuf, void* inoutbuf, MPI_Count count, MPI_Datatype datatype,
                      MPI_Op op) {
    const Reduction reduction = reduction_of(op, datatype);
    const Buffer left = buffer_of(inbuf, count, datatype);
    const Buffer right = buffer_of(inoutbuf, count, datatype);
    if (checker) {
        refuse_overlap(left, right);
    }
    if (!reduction.kernel && right.size > 0) {
        // It takes the buffers as they are. A copy of data at MPI_BOTTOM could span terabytes.
        reduction.call_user(inbuf, inoutbuf, count);
        return;
    }
    Schedule schedule(*instance().comm_self, coll::Kind::reduce, nullptr); // It stages the buffers.
    const Bytes in = schedule.input(left);
    const MutableBytes inout = schedule.in_place(right);
    schedule.combine(reduction, in, inout, inout);
    schedule.commit();
    schedule.check();
}

template <typename Function> void create_op(Function* user_fn, int commute, MPI_Op* op) {
    MPI_Op& out = REQUIRED(op);
    REQUIRED(user_fn);
    auto& entry = instance().ops.add();
    static_cast<UserOp&>(entry) = {user_fn, commute != 0, caller_abi};
    out = entry.handle();
}

void MPI_Op_create(MPI_User_function* user_fn, int commute, MPI_Op* op) {
    create_op(user_fn, commute, op);
}

void MPI_Op_create_c(MPI_User_function_c* user_fn, int commute, MPI_Op* op) {
    create_op(user_fn, commute, op);
}

void MPI_Op_commutative(MPI_Op op, int* commute) {
    REQUIRED(commute) =
        is_predefined(op) ? op != MPI_REPLACE && op != MPI_NO_OP : user_op_of(op).commutes;
}

void MPI_Op_free(MPI_Op* op) {
    instance().ops.remove(user_op_of(REQUIRED(op)));
    *op = MPI_OP_NULL;
}

} // namespace
} // namespace barempi::mpi::api

#include "entry_points/coll_reduce.inc"

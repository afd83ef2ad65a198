// Partitioned sends and receives. pt2pt/partitioned.h does the work.
#include "libmpi/pt2pt/partitioned.h"

#include "libmpi/api/request.h"

namespace barempi::mpi::api {
namespace {

Partitioned::Arguments arguments_of(const void* buf, int partitions, MPI_Count count,
                                    MPI_Datatype datatype, int rank, int tag,
                                    Communicator& communicator, MPI_Info info) {
    check_tag(tag);
    check_info(info);
    if (partitions < 0) {
        fail(MPI_ERR_ARG, "the number of partitions, %d, is negative", partitions);
    }
    MPI_Count total = 0;
    if (__builtin_mul_overflow(checked_count(count), partitions, &total)) {
        fail(MPI_ERR_COUNT, "%d partitions of %ld elements are too many", partitions, count);
    }
    Peer* peer = rank == MPI_PROC_NULL
                     ? nullptr
                     : &communicator.partner(checked_rank(rank, communicator.partner_count()));
    return {communicator.engine(),
            peer,
            {communicator.context, rank, tag},
            buffer_of(buf, total, datatype),
            static_cast<size_t>(partitions)};
}

/// Calls `work(send)`, whose errors go to the handler of the request's communicator.
template <typename Work> void with_active_send(MPI_Request request, Work work) {
    const RequestTable::Entry* entry = request_of(request);
    auto* send = entry ? dynamic_cast<PartitionedSend*>(entry->ops) : nullptr;
    blaming(entry ? entry->comm : MPI_COMM_NULL, [&] {
        if (!send || !send->is_active) {
            fail(MPI_ERR_REQUEST, send ? "the request has not been started"
                                       : "the request is not from MPI_Psend_init");
        }
        work(*send);
    });
}

void MPI_Psend_init(const void* buf, int partitions, MPI_Count count, MPI_Datatype datatype,
                    int dest, int tag, MPI_Comm comm, MPI_Info info, MPI_Request* request) {
    Communicator& communicator = communicator_of(comm);
    auto arguments = arguments_of(buf, partitions, count, datatype, dest, tag, communicator, info);
    arguments.envelope.source = communicator.rank();
    MPI_Request& handle = REQUIRED(request);
    RequestTable& requests = instance().requests;
    handle = requests
                 .add(std::make_unique<PartitionedSend>(arguments, requests,
                                                        instance().context_ids.allocate()),
                      comm)
                 .handle();
}

void MPI_Precv_init(void* buf, int partitions, MPI_Count count, MPI_Datatype datatype, int source,
                    int tag, MPI_Comm comm, MPI_Info info, MPI_Request* request) {
    const auto arguments =
        arguments_of(buf, partitions, count, datatype, source, tag, communicator_of(comm), info);
    MPI_Request& handle = REQUIRED(request);
    RequestTable& requests = instance().requests;
    handle = requests.add(std::make_unique<PartitionedReceive>(arguments, requests), comm).handle();
}

void MPI_Pready(int partition, MPI_Request request) {
    with_active_send(request, [&](PartitionedSend& send) { send.mark_ready(partition); });
}

/// An empty range ends just before it begins.
void MPI_Pready_range(int partition_low, int partition_high, MPI_Request request) {
    with_active_send(request, [&](PartitionedSend& send) {
        if (partition_high < partition_low - int64_t{1}) {
            fail(MPI_ERR_ARG, "the range of partitions goes down from %d to %d", partition_low,
                 partition_high);
        }
        if (partition_low <= partition_high) {
            send.check(partition_high);
        }
        for (int partition = partition_low; partition <= partition_high; partition++) {
            send.mark_ready(partition);
        }
    });
}

void MPI_Pready_list(int length, const int* array_of_partitions, MPI_Request request) {
    with_active_send(request, [&](PartitionedSend& send) {
        const auto partitions = ARRAY(array_of_partitions, length);
        std::ranges::for_each(partitions, [&](int partition) { send.check(partition); });
        std::ranges::for_each(partitions, [&](int partition) { send.mark_ready(partition); });
    });
}

/// All has arrived for a null request, and for one that is inactive.
void MPI_Parrived(MPI_Request request, int partition, int* flag) {
    const RequestTable::Entry* entry = request_of(request);
    REQUIRED(flag) = 1;
    if (!entry) {
        return;
    }
    blaming(entry->comm, [&] {
        const auto* receive = dynamic_cast<PartitionedReceive*>(entry->ops);
        if (!receive) {
            fail(MPI_ERR_REQUEST, "the request is not from MPI_Precv_init");
        }
        receive->check(partition);
        Progress& progress = instance().engine.progress;
        progress.poll_now_and_then();
        *flag = !receive->is_active ||
                progress.test([&] { return receive->has_arrived(partition); }, entry);
    });
}

} // namespace
} // namespace barempi::mpi::api

#include "entry_points/partitioned.inc"

// Sending, receiving and probing.
#include "libmpi/bindings/binding.h"
#include "libmpi/classic.h"

#include <climits>

namespace barempi::mpi {
namespace {

enum class Mode { standard, synchronous, buffered };

constexpr Envelope from_nobody{0, MPI_PROC_NULL, MPI_ANY_TAG};

void check_rank(const Communicator& communicator, int rank) {
    if (!communicator.has_rank(rank)) [[unlikely]] {
        fail(MPI_ERR_RANK, "rank %d is not among the communicator's %d ranks", rank,
             communicator.size());
    }
}

void check_tag(int tag) {
    if (tag < 0) [[unlikely]] {
        fail(MPI_ERR_TAG, "the tag %d is negative", tag);
    }
}

/// A send whose arguments have been checked.
struct Outgoing {
    Outgoing(Communicator& communicator, MutableBytes buffer, int dest, int tag)
        : engine(communicator.engine()), envelope{communicator.context(), communicator.rank(), tag},
          data(buffer) {
        check_tag(tag);
        if (dest != MPI_PROC_NULL) {
            check_rank(communicator, dest);
            to = &communicator.peer(dest);
        }
    }

    /// Returns false if it takes a request.
    bool try_to_finish(Mode mode) const {
        if (to && mode == Mode::buffered) {
            runtime().buffered.send(*to, envelope, data);
            return true;
        }
        return !to || (mode == Mode::standard && engine.send_at_once(*to, envelope, data));
    }

    Request request(Mode mode) const {
        return {.envelope = envelope,
                .synchronous = mode == Mode::synchronous,
                .data = data.data(),
                .capacity = data.size()};
    }

    Engine& engine;
    Envelope envelope;
    MutableBytes data;
    Peer* to = nullptr;
};

/// Likewise a receive or a probe.
struct Incoming {
    Incoming(Communicator& communicator, int source, int tag)
        : engine(communicator.engine()), pattern{communicator.context(), source, tag} {
        if (tag != MPI_ANY_TAG) {
            check_tag(tag);
        }
        if (source != MPI_ANY_SOURCE && source != MPI_PROC_NULL) {
            check_rank(communicator, source);
            from = &communicator.peer(source);
        }
    }

    bool is_null() const { return pattern.source == MPI_PROC_NULL; }

    void start(Request& receive, MutableBytes buffer) const {
        receive = {.envelope = is_null() ? from_nobody : pattern,
                   .complete = is_null(),
                   .data = buffer.data(),
                   .capacity = buffer.size()};
        if (!is_null()) {
            engine.start_receive(from, receive);
        }
    }

    bool probe(MPI_Status* status) const {
        const Unmatched* message = is_null() ? nullptr : engine.probe(from, pattern);
        if (message || is_null()) {
            set_status(status, message ? message->envelope : from_nobody,
                       message ? message->offer.size : 0);
        }
        return message || is_null();
    }

    Engine& engine;
    Envelope pattern;
    Peer* from = nullptr;
};

[[gnu::noinline]] void send_and_wait(const Outgoing& outgoing, Mode mode) {
    Request request = outgoing.request(mode);
    outgoing.engine.start_send(*outgoing.to, request);
    outgoing.engine.wait_for(request);
}

template <Mode SendMode> [[gnu::always_inline]] inline int send(const char* function, BAREMPI_OUT) {
    return guarded(function, comm, [&] {
        Communicator& communicator = communicator_of(comm);
        const MutableBytes data = buffer_of(buf, count, datatype);
        if (SendMode == Mode::standard && communicator.is_classic && dest == 0) [[unlikely]] {
            classic::send_to_host(communicator.engine(), data);
        } else if (const Outgoing outgoing(communicator, data, dest, tag);
                   !outgoing.try_to_finish(SendMode)) {
            send_and_wait(outgoing, SendMode);
        }
    });
}

template <Mode SendMode>
[[gnu::always_inline]] inline int start_send(const char* function, BAREMPI_OUT,
                                             MPI_Request* request) {
    return guarded(function, comm, [&] {
        Communicator& communicator = communicator_of(comm);
        const Outgoing outgoing(communicator, buffer_of(buf, count, datatype), dest, tag);
        MPI_Request& handle = required(request, "request");
        const bool finished = outgoing.try_to_finish(SendMode);
        auto& operation = active_runtime->operations.add();
        operation.request = outgoing.request(SendMode);
        operation.request.complete = finished;
        operation.communicator = &communicator;
        operation.is_receive = false;
        handle = operation.handle();
        if (!finished) {
            outgoing.engine.start_send(*outgoing.to, operation.request);
        }
    });
}

void send_and_receive(const Outgoing& outgoing, const Incoming& incoming, MutableBytes buffer,
                      MPI_Status* status) {
    Request receive;
    incoming.start(receive, buffer);
    if (!outgoing.try_to_finish(Mode::standard)) {
        send_and_wait(outgoing, Mode::standard);
    }
    incoming.engine.wait_for(receive);
    finish_receive(receive, status);
}

} // namespace
} // namespace barempi::mpi

using namespace barempi;
using namespace barempi::mpi;

// A ready send is a standard one: knowing that the receive is posted would save nothing here.
#define BAREMPI_SEND_MODE(blocking, immediate, mode)                                               \
    BAREMPI_DEFINE(int, blocking, (BAREMPI_OUT)) {                                                 \
        return send<mode>(__func__, buf, count, datatype, dest, tag, comm);                        \
    }                                                                                              \
    BAREMPI_DEFINE(int, immediate, (BAREMPI_OUT, MPI_Request * request)) {                         \
        return start_send<mode>(__func__, buf, count, datatype, dest, tag, comm, request);         \
    }
BAREMPI_SEND_MODE(Send, Isend, Mode::standard)
BAREMPI_SEND_MODE(Rsend, Irsend, Mode::standard)
BAREMPI_SEND_MODE(Ssend, Issend, Mode::synchronous)
BAREMPI_SEND_MODE(Bsend, Ibsend, Mode::buffered)

BAREMPI_DEFINE(int, Recv, (BAREMPI_IN, MPI_Status* status)) {
    return guarded(__func__, comm, [&] {
        Communicator& communicator = communicator_of(comm);
        const MutableBytes data = buffer_of(buf, count, datatype);
        if (communicator.is_classic && source == 0) [[unlikely]] {
            classic::receive_from_host(communicator.engine(), data);
            set_status(status, {0, 0, std::max(tag, 0)}, data.size());
            return;
        }
        Request receive;
        Incoming(communicator, source, tag).start(receive, data);
        communicator.engine().wait_for(receive);
        finish_receive(receive, status);
    });
}

BAREMPI_DEFINE(int, Irecv, (BAREMPI_IN, MPI_Request* request)) {
    return guarded(__func__, comm, [&] {
        Communicator& communicator = communicator_of(comm);
        const MutableBytes data = buffer_of(buf, count, datatype);
        const Incoming incoming(communicator, source, tag);
        MPI_Request& handle = required(request, "request");
        auto& operation = active_runtime->operations.add();
        operation.communicator = &communicator;
        operation.is_receive = true;
        handle = operation.handle();
        incoming.start(operation.request, data);
    });
}

BAREMPI_DEFINE(int, Sendrecv,
               (BAREMPI_SEND, int dest, int sendtag, BAREMPI_RECV, int source, int recvtag,
                MPI_Comm comm, MPI_Status* status)) {
    return guarded(__func__, comm, [&] {
        Communicator& communicator = communicator_of(comm);
        send_and_receive({communicator, buffer_of(sendbuf, sendcount, sendtype), dest, sendtag},
                         {communicator, source, recvtag}, buffer_of(recvbuf, recvcount, recvtype),
                         status);
    });
}

BAREMPI_DEFINE(int, Sendrecv_replace,
               (void* buf, int count, MPI_Datatype datatype, int dest, int sendtag, int source,
                int recvtag, MPI_Comm comm, MPI_Status* status)) {
    return guarded(__func__, comm, [&] {
        Communicator& communicator = communicator_of(comm);
        const MutableBytes data = buffer_of(buf, count, datatype);
        std::vector<std::byte> copy(data.begin(), data.end());
        send_and_receive({communicator, copy, dest, sendtag}, {communicator, source, recvtag}, data,
                         status);
    });
}

BAREMPI_DEFINE(int, Probe, (int source, int tag, MPI_Comm comm, MPI_Status* status)) {
    return guarded(__func__, comm, [&] {
        const Incoming incoming(communicator_of(comm), source, tag);
        incoming.engine.wait([&] { return incoming.probe(status); });
    });
}

BAREMPI_DEFINE(int, Iprobe, (int source, int tag, MPI_Comm comm, int* flag, MPI_Status* status)) {
    return guarded(__func__, comm, [&] {
        const Incoming incoming(communicator_of(comm), source, tag);
        required(flag, "flag") =
            incoming.engine.test([&] { return incoming.probe(status); }) ? 1 : 0;
    });
}

BAREMPI_DEFINE(int, Get_count, (const MPI_Status* status, MPI_Datatype datatype, int* count)) {
    return guarded(__func__, MPI_COMM_WORLD, [&] {
        const uint64_t size = *load<uint64_t>(bytes_of(required(status, "status").MPI_internal));
        const uint64_t extent = datatype_of(datatype).extent;
        const bool whole = size % extent == 0 && size / extent <= INT_MAX;
        required(count, "count") = whole ? static_cast<int>(size / extent) : MPI_UNDEFINED;
    });
}

BAREMPI_DEFINE(int, Buffer_attach, (void* buffer, int size)) {
    return guarded(__func__, MPI_COMM_WORLD,
                   [&] { runtime().buffered.attach(buffer_of(buffer, checked_count(size))); });
}

BAREMPI_DEFINE(int, Buffer_detach, (void* buffer_addr, int* size)) {
    return guarded(__func__, MPI_COMM_WORLD, [&] {
        void*& address = required(static_cast<void**>(buffer_addr), "buffer_addr");
        int& size_out = required(size, "size");
        const MutableBytes buffer = runtime().buffered.detach();
        address = buffer.data();
        size_out = static_cast<int>(buffer.size());
    });
}

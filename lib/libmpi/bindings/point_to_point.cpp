// Sending and receiving: blocking, non-blocking and persistent.
#include "libmpi/bindings/messages.h"
#include "libmpi/bindings/shortcuts.h"
#include "libmpi/classic.h"

namespace barempi::mpi {

void Outgoing::start(Request& send, Mode mode, std::optional<Staging>* staging) const {
    if (data.layout) {
        staging->emplace(data).pack();
    }
    send = {.envelope = envelope,
            .synchronous = mode == Mode::synchronous,
            .data = data.layout ? (*staging)->bytes().data() : data.data,
            .capacity = data.size,
            .peer = to,
            .comm = comm};
    engine.start_send(send);
}

void Outgoing::send_and_wait(Mode mode) const {
    std::optional<Staging> staging;
    Request send;
    start(send, mode, &staging);
    engine.wait_for(send);
}

namespace {

[[gnu::noinline]] void send_to_classic_host(Engine& engine, const Buffer& data) {
    const Staging copy(data);
    copy.pack();
    classic::send_to_host(engine, copy.bytes());
}

[[gnu::noinline]] void receive_from_classic_host(Engine& engine, const Buffer& data) {
    const Staging copy(data);
    classic::receive_from_host(engine, copy.bytes());
    copy.unpack(data.size);
}

template <Mode SendMode> [[gnu::noinline]] int send(const char* function, BAREMPI_OUT) {
    return guarded(function, comm, [&] {
        Communicator& communicator = communicator_of(comm);
        const Buffer data = buffer_of(buf, count, datatype);
        if (SendMode == Mode::standard && communicator.is_classic && dest == 0) [[unlikely]] {
            send_to_classic_host(communicator.engine(), data);
        } else if (const Outgoing outgoing(communicator, data, dest, tag);
                   !outgoing.try_to_finish(SendMode)) {
            outgoing.send_and_wait(SendMode);
        }
    });
}

[[gnu::always_inline]] inline void start_or_finish(const Outgoing& outgoing, Mode mode,
                                                   Request& send, std::optional<Staging>* staging) {
    if (outgoing.try_to_finish(mode)) {
        send.mark_as_sent();
    } else {
        outgoing.start(send, mode, staging);
    }
}

template <Mode SendMode>
[[gnu::noinline]] int start_send(const char* function, BAREMPI_OUT, MPI_Request* request) {
    return guarded(function, comm, [&] {
        Communicator& communicator = communicator_of(comm);
        const Outgoing outgoing(communicator, buffer_of(buf, count, datatype), dest, tag);
        MPI_Request& handle = REQUIRED(request);
        handle = new_request(outgoing.data, [&](Request& send, auto* staging) {
            start_or_finish(outgoing, SendMode, send, staging);
        });
    });
}

[[gnu::noinline]] int receive(const char* function, BAREMPI_IN, MPI_Status* status) {
    return guarded(function, comm, [&] {
        Communicator& communicator = communicator_of(comm);
        const Buffer data = buffer_of(buf, count, datatype);
        if (communicator.is_classic && source == 0) [[unlikely]] {
            receive_from_classic_host(communicator.engine(), data);
            set_status(status, {0, 0, std::max(tag, 0)}, data.size);
            return;
        }
        std::optional<Staging> staging;
        Request receive;
        Incoming(communicator, source, tag).start(receive, data, &staging);
        communicator.engine().wait_for(receive);
        report_message(receive, status);
    });
}

[[gnu::noinline]] int start_receive(const char* function, BAREMPI_IN, MPI_Request* request) {
    return guarded(function, comm, [&] {
        Communicator& communicator = communicator_of(comm);
        const Buffer data = buffer_of(buf, count, datatype);
        const Incoming incoming(communicator, source, tag);
        MPI_Request& handle = REQUIRED(request);
        handle = new_request(
            data, [&](Request& receive, auto* staging) { incoming.start(receive, data, staging); });
    });
}

/// `start(request, staging)` is called for each MPI_Start.
template <typename Start> MPI_Request persistent(const Buffer& buffer, MPI_Comm comm, Start start) {
    auto task = std::make_unique<Task>();
    task->is_active = false;
    task->start = [start, staging = &task->staging,
                   type = buffer.layout ? buffer.layout->shared_from_this()
                                        : nullptr](Request& request) { start(request, staging); };
    return new_request(std::move(task), comm).handle();
}

int prepare_send(const char* function, Mode mode, BAREMPI_OUT, MPI_Request* request) {
    return guarded(function, comm, [&] {
        Communicator& communicator = communicator_of(comm);
        const Outgoing outgoing(communicator, buffer_of(buf, count, datatype), dest, tag);
        MPI_Request& handle = REQUIRED(request);
        handle = persistent(outgoing.data, comm, [=](Request& send, auto* staging) {
            start_or_finish(outgoing, mode, send, staging);
        });
    });
}

/// Nothing may throw while a request on this stack is under way.
void send_and_receive(Outgoing outgoing, const Incoming& incoming, const Buffer& buffer,
                      bool must_copy, MPI_Status* status) {
    std::optional<Staging> copy;
    if (must_copy || outgoing.data.layout) {
        copy.emplace(outgoing.data).pack();
        outgoing.data = {copy->bytes().data(), outgoing.data.size};
    }
    std::optional<Staging> staging;
    Request receive;
    incoming.start(receive, buffer, &staging);
    if (!outgoing.try_to_finish(Mode::standard)) {
        outgoing.send_and_wait(Mode::standard);
    }
    incoming.engine.wait_for(receive);
    report_message(receive, status);
}

} // namespace
} // namespace barempi::mpi

using namespace barempi;
using namespace barempi::mpi;

// A ready send is a standard one: knowing that the receive is posted would save nothing here.
#define BAREMPI_DEFINE_MODE(blocking, immediate, mode)                                             \
    BAREMPI_DEFINE_FLAT(blocking, (BAREMPI_OUT)) {                                                 \
        return (mode) == Mode::standard && shortcuts::send(buf, count, datatype, dest, tag, comm)  \
                   ? MPI_SUCCESS                                                                   \
                   : send<mode>(__func__, buf, count, datatype, dest, tag, comm);                  \
    }                                                                                              \
    BAREMPI_DEFINE_FLAT(immediate, (BAREMPI_OUT, MPI_Request * request)) {                         \
        return (mode) == Mode::standard &&                                                         \
                       shortcuts::start_send(buf, count, datatype, dest, tag, comm, request)       \
                   ? MPI_SUCCESS                                                                   \
                   : start_send<mode>(__func__, buf, count, datatype, dest, tag, comm, request);   \
    }                                                                                              \
    BAREMPI_DEFINE(int, blocking##_init, (BAREMPI_OUT, MPI_Request * request)) {                   \
        return prepare_send(__func__, mode, buf, count, datatype, dest, tag, comm, request);       \
    }
BAREMPI_DEFINE_MODE(Send, Isend, Mode::standard)
BAREMPI_DEFINE_MODE(Rsend, Irsend, Mode::standard)
BAREMPI_DEFINE_MODE(Ssend, Issend, Mode::synchronous)
BAREMPI_DEFINE_MODE(Bsend, Ibsend, Mode::buffered)

BAREMPI_DEFINE_FLAT(Recv, (BAREMPI_IN, MPI_Status* status)) {
    return shortcuts::receive(buf, count, datatype, source, tag, comm, status)
               ? MPI_SUCCESS
               : receive(__func__, buf, count, datatype, source, tag, comm, status);
}

BAREMPI_DEFINE_FLAT(Irecv, (BAREMPI_IN, MPI_Request* request)) {
    return shortcuts::start_receive(buf, count, datatype, source, tag, comm, request)
               ? MPI_SUCCESS
               : start_receive(__func__, buf, count, datatype, source, tag, comm, request);
}

BAREMPI_DEFINE(int, Recv_init, (BAREMPI_IN, MPI_Request* request)) {
    return guarded(__func__, comm, [&] {
        Communicator& communicator = communicator_of(comm);
        const Buffer data = buffer_of(buf, count, datatype);
        const Incoming incoming(communicator, source, tag);
        MPI_Request& handle = REQUIRED(request);
        handle = persistent(data, comm, [=](Request& receive, auto* staging) {
            incoming.start(receive, data, staging);
        });
    });
}

BAREMPI_DEFINE(int, Sendrecv,
               (BAREMPI_SEND, int dest, int sendtag, BAREMPI_RECV, int source, int recvtag,
                MPI_Comm comm, MPI_Status* status)) {
    return guarded(__func__, comm, [&] {
        Communicator& communicator = communicator_of(comm);
        send_and_receive({communicator, buffer_of(sendbuf, sendcount, sendtype), dest, sendtag},
                         {communicator, source, recvtag}, buffer_of(recvbuf, recvcount, recvtype),
                         false, status);
    });
}

BAREMPI_DEFINE(int, Sendrecv_replace,
               (void* buf, int count, MPI_Datatype datatype, int dest, int sendtag, int source,
                int recvtag, MPI_Comm comm, MPI_Status* status)) {
    return guarded(__func__, comm, [&] {
        Communicator& communicator = communicator_of(comm);
        const Buffer data = buffer_of(buf, count, datatype);
        send_and_receive({communicator, data, dest, sendtag}, {communicator, source, recvtag}, data,
                         true, status);
    });
}

BAREMPI_DEFINE(int, Buffer_attach, (void* buffer, int size)) {
    return guarded(__func__,
                   [&] { runtime().buffered.attach(buffer_of(buffer, size, MPI_BYTE).bytes()); });
}

BAREMPI_DEFINE(int, Buffer_detach, (void* buffer_addr, int* size)) {
    return guarded(__func__, [&] {
        void*& address = required(static_cast<void**>(buffer_addr), "buffer_addr");
        int& size_out = REQUIRED(size);
        const MutableBytes buffer = runtime().buffered.detach();
        address = buffer.data();
        size_out = static_cast<int>(buffer.size());
    });
}

// Sending and receiving: blocking, non-blocking and persistent. The commonest calls try fast_path.h
// first, and these bodies are their slow path.
#include "libmpi/api/fast_path.h"
#include "libmpi/api/message.h"
#include "libmpi/api/overlap.h"

namespace barempi::mpi::api {
namespace {

void send_and_wait(const Outgoing& outgoing, Mode mode) {
    if (!outgoing.try_to_finish(mode)) {
        LayoutOps ops;
        Request send;
        outgoing.start(send, mode, outgoing.data.layout ? &ops : nullptr);
        outgoing.engine.progress.wait_for(send);
    }
}

[[gnu::always_inline]] inline void start_or_finish(const Outgoing& outgoing, Mode mode,
                                                   Request& send, LayoutOps* ops) {
    if (outgoing.try_to_finish(mode)) {
        send.finish_as_sent();
    } else {
        outgoing.start(send, mode, ops);
    }
}

/// `request` is one of the table's.
void note_use(const Request& request, const Buffer& buffer, bool is_receive, bool has_partner) {
    if (checker && has_partner) [[unlikely]] {
        checker->note_use(static_cast<const RequestTable::Entry&>(request).handle(), buffer,
                          is_receive);
    }
}

void start_with_request(const Outgoing& outgoing, Mode mode, Request& send, LayoutOps* ops) {
    start_or_finish(outgoing, mode, send, ops);
    note_use(send, outgoing.data, false, outgoing.to != nullptr);
}

void start_with_request(const Incoming& incoming, const Buffer& buffer, Request& receive,
                        LayoutOps* ops) {
    incoming.start(receive, buffer, ops);
    note_use(receive, buffer, true, !incoming.is_null());
}

Outgoing outgoing_of(const void* buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                     MPI_Comm comm) {
    Communicator& communicator = communicator_of(comm);
    return {communicator, buffer_of(buf, count, datatype), dest, tag};
}

void start_send(const Outgoing& outgoing, Mode mode, MPI_Request* request) {
    MPI_Request& handle = REQUIRED(request);
    handle = new_request(outgoing.data, [&](Request& send, LayoutOps* ops) {
        start_with_request(outgoing, mode, send, ops);
    });
}

/// MPI_Start calls `start(request, ops)`.
template <typename Start> class PersistentOps final : public LayoutOps {
  public:
    PersistentOps(const Buffer& buffer, Start start) : start_(start) {
        set(buffer);
        is_persistent = true;
        is_active = false;
    }

    void start(Request& request) override { start_(request, this); }

  private:
    Start start_;
};

template <typename Start>
void make_persistent(const Buffer& buffer, MPI_Comm comm, MPI_Request* request, Start start) {
    MPI_Request& handle = REQUIRED(request);
    auto ops = std::make_unique<PersistentOps<Start>>(buffer, start);
    handle = instance().requests.add(std::move(ops), comm).handle();
}

void prepare_send(const Outgoing& outgoing, Mode mode, MPI_Request* request) {
    make_persistent(outgoing.data, outgoing.comm, request, [=](Request& send, LayoutOps* ops) {
        start_with_request(outgoing, mode, send, ops);
    });
}

void send_from_copy(Outgoing& outgoing, std::optional<Staging>& copy) {
    copy.emplace(outgoing.data).pack();
    outgoing.data = {copy->bytes().data(), outgoing.data.size, nullptr, outgoing.data.type};
}

/// Nothing may throw once the receive is under way, so a copy is made before.
void send_and_receive(Outgoing outgoing, const Incoming& incoming, const Buffer& buffer,
                      bool must_copy, MPI_Status* status) {
    std::optional<Staging> copy;
    if (must_copy) {
        send_from_copy(outgoing, copy);
    } else if (checker && outgoing.to && !incoming.is_null()) [[unlikely]] {
        refuse_overlap(outgoing.data, buffer);
    }
    receive_and_wait(buffer, status, [&](Request& receive, LayoutOps* ops) {
        incoming.start(receive, buffer, ops);
        send_and_wait(outgoing, Mode::standard);
    });
}

/// The request of MPI_Isendrecv, which has a send and a receive.
class SendrecvOps final : public RequestOps {
  public:
    SendrecvOps() : RequestOps(Kind::composite) {}

    void begin(Request& whole, const Outgoing& outgoing, const Incoming& incoming,
               const Buffer& buffer) {
        whole_ = &whole;
        incoming.start(receive_.request, buffer, &receive_);
        start_or_finish(outgoing, Mode::standard, send_.request, &send_);
        update();
    }
    void report(const Request& /*request*/, MPI_Status* status) override {
        report_message(receive_.request, status);
    }

    std::optional<Staging> copy;

  private:
    struct Half final : LayoutOps {
        explicit Half(SendrecvOps& ops) : owner(ops) {}
        void on_complete(const Request& /*request*/) noexcept override { owner.update(); }

        SendrecvOps& owner;
        Request request{};
    };

    /// A wait report names the half that is not complete.
    void update() {
        const Request& awaited = (receive_.request.complete ? send_ : receive_).request;
        whole_->complete = awaited.complete;
        whole_->is_receive = awaited.is_receive;
        whole_->peer = awaited.peer;
        whole_->envelope = awaited.envelope;
    }

    Request* whole_ = nullptr;
    Half send_{*this};
    Half receive_{*this};
};

void start_sendrecv(Outgoing outgoing, const Incoming& incoming, const Buffer& buffer,
                    bool must_copy, MPI_Request* request) {
    MPI_Request& handle = REQUIRED(request);
    auto made = std::make_unique<SendrecvOps>();
    SendrecvOps& ops = *made;
    if (must_copy) {
        send_from_copy(outgoing, ops.copy);
    }
    RequestTable::Entry& entry = instance().requests.add(std::move(made), outgoing.comm);
    ops.begin(entry, outgoing, incoming, buffer);
    handle = entry.handle();
}

/// Also MPI_Rsend: knowing that the receive is posted would save nothing here.
void MPI_Send(const void* buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
              MPI_Comm comm) {
    Communicator& communicator = communicator_of(comm);
    const Buffer data = buffer_of(buf, count, datatype);
    if (communicator.is_classic && dest == 0) [[unlikely]] {
        instance().classic_stream.send(data);
    } else {
        send_and_wait({communicator, data, dest, tag}, Mode::standard);
    }
}

/// Also MPI_Irsend.
void MPI_Isend(const void* buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
               MPI_Comm comm, MPI_Request* request) {
    start_send(outgoing_of(buf, count, datatype, dest, tag, comm), Mode::standard, request);
}

/// Also MPI_Rsend_init.
void MPI_Send_init(const void* buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                   MPI_Comm comm, MPI_Request* request) {
    prepare_send(outgoing_of(buf, count, datatype, dest, tag, comm), Mode::standard, request);
}

void MPI_Ssend(const void* buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
               MPI_Comm comm) {
    send_and_wait(outgoing_of(buf, count, datatype, dest, tag, comm), Mode::synchronous);
}

void MPI_Issend(const void* buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                MPI_Comm comm, MPI_Request* request) {
    start_send(outgoing_of(buf, count, datatype, dest, tag, comm), Mode::synchronous, request);
}

void MPI_Ssend_init(const void* buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                    MPI_Comm comm, MPI_Request* request) {
    prepare_send(outgoing_of(buf, count, datatype, dest, tag, comm), Mode::synchronous, request);
}

void MPI_Bsend(const void* buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
               MPI_Comm comm) {
    send_and_wait(outgoing_of(buf, count, datatype, dest, tag, comm), Mode::buffered);
}

void MPI_Ibsend(const void* buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                MPI_Comm comm, MPI_Request* request) {
    start_send(outgoing_of(buf, count, datatype, dest, tag, comm), Mode::buffered, request);
}

void MPI_Bsend_init(const void* buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                    MPI_Comm comm, MPI_Request* request) {
    prepare_send(outgoing_of(buf, count, datatype, dest, tag, comm), Mode::buffered, request);
}

void MPI_Recv(void* buf, MPI_Count count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
              MPI_Status* status) {
    Communicator& communicator = communicator_of(comm);
    const Buffer data = buffer_of(buf, count, datatype);
    if (communicator.is_classic && source == 0) [[unlikely]] {
        instance().classic_stream.receive(data);
        set_status(status, {0, 0, std::max(tag, 0)}, data.size);
        return;
    }
    receive_and_wait(data, status, [&](Request& receive, LayoutOps* ops) {
        Incoming(communicator, source, tag).start(receive, data, ops);
    });
}

void MPI_Irecv(void* buf, MPI_Count count, MPI_Datatype datatype, int source, int tag,
               MPI_Comm comm, MPI_Request* request) {
    Communicator& communicator = communicator_of(comm);
    const Buffer data = buffer_of(buf, count, datatype);
    const Incoming incoming(communicator, source, tag);
    MPI_Request& handle = REQUIRED(request);
    handle = new_request(data, [&](Request& receive, LayoutOps* ops) {
        start_with_request(incoming, data, receive, ops);
    });
}

void MPI_Recv_init(void* buf, MPI_Count count, MPI_Datatype datatype, int source, int tag,
                   MPI_Comm comm, MPI_Request* request) {
    Communicator& communicator = communicator_of(comm);
    const Buffer data = buffer_of(buf, count, datatype);
    const Incoming incoming(communicator, source, tag);
    make_persistent(data, comm, request, [=](Request& receive, LayoutOps* ops) {
        start_with_request(incoming, data, receive, ops);
    });
}

void MPI_Sendrecv(const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, int dest,
                  int sendtag, void* recvbuf, MPI_Count recvcount, MPI_Datatype recvtype,
                  int source, int recvtag, MPI_Comm comm, MPI_Status* status) {
    Communicator& communicator = communicator_of(comm);
    send_and_receive({communicator, buffer_of(sendbuf, sendcount, sendtype), dest, sendtag},
                     {communicator, source, recvtag}, buffer_of(recvbuf, recvcount, recvtype),
                     false, status);
}

void MPI_Sendrecv_replace(void* buf, MPI_Count count, MPI_Datatype datatype, int dest, int sendtag,
                          int source, int recvtag, MPI_Comm comm, MPI_Status* status) {
    Communicator& communicator = communicator_of(comm);
    const Buffer data = buffer_of(buf, count, datatype);
    send_and_receive({communicator, data, dest, sendtag}, {communicator, source, recvtag}, data,
                     true, status);
}

void MPI_Isendrecv(const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, int dest,
                   int sendtag, void* recvbuf, MPI_Count recvcount, MPI_Datatype recvtype,
                   int source, int recvtag, MPI_Comm comm, MPI_Request* request) {
    Communicator& communicator = communicator_of(comm);
    start_sendrecv({communicator, buffer_of(sendbuf, sendcount, sendtype), dest, sendtag},
                   {communicator, source, recvtag}, buffer_of(recvbuf, recvcount, recvtype), false,
                   request);
}

void MPI_Isendrecv_replace(void* buf, MPI_Count count, MPI_Datatype datatype, int dest, int sendtag,
                           int source, int recvtag, MPI_Comm comm, MPI_Request* request) {
    Communicator& communicator = communicator_of(comm);
    const Buffer data = buffer_of(buf, count, datatype);
    start_sendrecv({communicator, data, dest, sendtag}, {communicator, source, recvtag}, data, true,
                   request);
}

} // namespace
} // namespace barempi::mpi::api

#include "entry_points/send_recv.inc"

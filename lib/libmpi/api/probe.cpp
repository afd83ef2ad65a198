// Looking at a message before receiving it.
#include "libmpi/api/message.h"

namespace barempi::mpi::api {
namespace {

/// With `message`, the one that it finds is taken out of the matching.
void probe(int source, int tag, MPI_Comm comm, bool waits, int* flag,
           std::optional<MPI_Message*> message, MPI_Status* status) {
    const Incoming incoming(communicator_of(comm), source, tag);
    MPI_Message unused = MPI_MESSAGE_NULL;
    MPI_Message& handle = message ? required(*message, "message") : unused;
    REQUIRED(flag) = 1;
    if (incoming.is_null()) {
        set_status(status, from_nobody, 0);
        handle = MPI_MESSAGE_NO_PROC;
        return;
    }
    Engine& engine = incoming.engine;
    engine.progress.poll_now_and_then();
    UnexpectedMessage* found = nullptr;
    auto find = [&] {
        found = engine.receiver.probe(incoming.from, incoming.pattern);
        return found != nullptr;
    };
    const Request subject = incoming.request();
    if (waits) {
        engine.progress.wait(find, &subject);
    } else if (!engine.progress.test(find, &subject)) {
        *flag = 0;
        return;
    }
    set_status(status, found->envelope, found->rts.size);
    if (message) {
        auto& entry = instance().messages.add();
        entry.message = found;
        entry.comm = comm;
        engine.receiver.claim(*found);
        handle = entry.handle();
    }
}

/// Checks a message's handle, and returns the communicator whose error handler it is under.
MPI_Comm communicator_of_message(MPI_Message* message) {
    const auto* entry = instance().messages.find(REQUIRED(message));
    if (!entry && *message != MPI_MESSAGE_NO_PROC) {
        fail(MPI_ERR_REQUEST, "the message is not one, or has been received already");
    }
    return entry ? entry->comm : MPI_COMM_WORLD;
}

void start_matched(MPI_Message& message, Request& receive, const Buffer& buffer, LayoutOps* ops) {
    auto* entry = instance().messages.find(message);
    receive = {.envelope = from_nobody, .complete = !entry, .is_receive = true, .ops = ops};
    if (entry) {
        receive.comm = entry->comm;
        Incoming::set_buffer(receive, buffer, ops);
        instance().engine.receiver.receive_claimed(*entry->message, receive);
        instance().messages.remove(*entry);
    }
    message = MPI_MESSAGE_NULL;
}

void MPI_Probe(int source, int tag, MPI_Comm comm, MPI_Status* status) {
    int flag = 0;
    probe(source, tag, comm, true, &flag, std::nullopt, status);
}

void MPI_Iprobe(int source, int tag, MPI_Comm comm, int* flag, MPI_Status* status) {
    probe(source, tag, comm, false, flag, std::nullopt, status);
}

void MPI_Mprobe(int source, int tag, MPI_Comm comm, MPI_Message* message, MPI_Status* status) {
    int flag = 0;
    probe(source, tag, comm, true, &flag, message, status);
}

void MPI_Improbe(int source, int tag, MPI_Comm comm, int* flag, MPI_Message* message,
                 MPI_Status* status) {
    probe(source, tag, comm, false, flag, message, status);
}

void MPI_Mrecv(void* buf, MPI_Count count, MPI_Datatype datatype, MPI_Message* message,
               MPI_Status* status) {
    blaming(communicator_of_message(message), [&] {
        const Buffer data = buffer_of(buf, count, datatype);
        receive_and_wait(data, status, [&](Request& receive, LayoutOps* ops) {
            start_matched(*message, receive, data, ops);
        });
    });
}

void MPI_Imrecv(void* buf, MPI_Count count, MPI_Datatype datatype, MPI_Message* message,
                MPI_Request* request) {
    blaming(communicator_of_message(message), [&] {
        const Buffer data = buffer_of(buf, count, datatype);
        MPI_Request& handle = REQUIRED(request);
        handle = new_request(data, [&](Request& receive, LayoutOps* ops) {
            start_matched(*message, receive, data, ops);
        });
    });
}

} // namespace
} // namespace barempi::mpi::api

#include "entry_points/probe.inc"

// Looking at a message before receiving it.
#include "libmpi/bindings/messages.h"

namespace barempi::mpi {
namespace {

/// With `message`, the one that it finds is taken out of the matching.
int probe(const char* function, int source, int tag, MPI_Comm comm, bool waits, int* flag,
          std::optional<MPI_Message*> message, MPI_Status* status) {
    return guarded(function, comm, [&] {
        const Incoming incoming(communicator_of(comm), source, tag);
        MPI_Message unused = MPI_MESSAGE_NULL;
        MPI_Message& handle = message ? required(*message, "message") : unused;
        REQUIRED(flag) = 1;
        if (incoming.is_null()) {
            set_status(status, from_nobody, 0);
            handle = MPI_MESSAGE_NO_PROC;
            return;
        }
        incoming.engine.progress_now_and_then();
        auto find = [&] { return incoming.engine.probe(incoming.from, incoming.pattern); };
        const Request subject = incoming.request();
        if (waits) {
            incoming.engine.wait([&] { return find() != nullptr; }, &subject);
        } else if (!incoming.engine.test([&] { return find() != nullptr; }, &subject)) {
            *flag = 0;
            return;
        }
        Unmatched& found = *find();
        set_status(status, found.envelope, found.offer.size);
        if (message) {
            auto& entry = runtime().messages.add();
            entry.message = &found;
            entry.comm = comm;
            incoming.engine.claim(found);
            handle = entry.handle();
        }
    });
}

/// Checks a message's handle, and says whose error handler it is under.
void check_message(MPI_Message* message, MPI_Comm& blamed) {
    if (const auto* entry = runtime().messages.find(REQUIRED(message))) {
        blamed = entry->comm;
    } else if (*message != MPI_MESSAGE_NO_PROC) {
        fail(MPI_ERR_REQUEST, "the message is not one, or has been received already");
    }
}

void start_matched(MPI_Message& message, Request& receive, const Buffer& buffer,
                   std::optional<Staging>* staging) {
    auto* entry = runtime().messages.find(message);
    receive = {.envelope = from_nobody, .complete = !entry, .is_receive = true};
    if (entry) {
        receive.comm = entry->comm;
        Incoming::aim(receive, buffer, staging);
        runtime().engine.receive_claimed(*entry->message, receive);
        runtime().messages.remove(*entry);
    }
    message = MPI_MESSAGE_NULL;
}

} // namespace
} // namespace barempi::mpi

using namespace barempi::mpi;

BAREMPI_DEFINE(int, Probe, (int source, int tag, MPI_Comm comm, MPI_Status* status)) {
    int flag = 0;
    return probe(__func__, source, tag, comm, true, &flag, std::nullopt, status);
}

BAREMPI_DEFINE(int, Iprobe, (int source, int tag, MPI_Comm comm, int* flag, MPI_Status* status)) {
    return probe(__func__, source, tag, comm, false, flag, std::nullopt, status);
}

BAREMPI_DEFINE(int, Mprobe,
               (int source, int tag, MPI_Comm comm, MPI_Message* message, MPI_Status* status)) {
    int flag = 0;
    return probe(__func__, source, tag, comm, true, &flag, message, status);
}

BAREMPI_DEFINE(int, Improbe,
               (int source, int tag, MPI_Comm comm, int* flag, MPI_Message* message,
                MPI_Status* status)) {
    return probe(__func__, source, tag, comm, false, flag, message, status);
}

BAREMPI_DEFINE(int, Mrecv,
               (void* buf, int count, MPI_Datatype datatype, MPI_Message* message,
                MPI_Status* status)) {
    MPI_Comm blamed = MPI_COMM_WORLD;
    return guarded(__func__, blamed, [&] {
        check_message(message, blamed);
        std::optional<Staging> staging;
        Request receive;
        start_matched(*message, receive, buffer_of(buf, count, datatype), &staging);
        runtime().engine.wait_for(receive);
        report_message(receive, status);
    });
}

BAREMPI_DEFINE(int, Imrecv,
               (void* buf, int count, MPI_Datatype datatype, MPI_Message* message,
                MPI_Request* request)) {
    MPI_Comm blamed = MPI_COMM_WORLD;
    return guarded(__func__, blamed, [&] {
        check_message(message, blamed);
        const Buffer data = buffer_of(buf, count, datatype);
        MPI_Request& handle = REQUIRED(request);
        handle = new_request(data, [&](Request& receive, auto* staging) {
            start_matched(*message, receive, data, staging);
        });
    });
}

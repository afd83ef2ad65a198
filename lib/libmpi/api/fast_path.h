// The commonest sends and receives, in one stretch of code without a call or the API guard. Each
// returns false, having done nothing, for anything unusual or wrong. The slow path then takes over.
#pragma once

#include "libmpi/api/arguments.h"
#include "libmpi/pt2pt/status.h"

namespace barempi::mpi::api::fast_path {

/// A message of a predefined datatype, to or from a named partner that this rank is connected to.
struct Plain {
    Instance* state = fast_path_instance;
    Communicator* communicator = nullptr;
    Peer* partner = nullptr;
    MutableBytes data;

    [[nodiscard]] bool check(const void* buf, MPI_Count count, MPI_Datatype datatype, int rank,
                             MPI_Comm comm) {
        const size_t unit = dense_size_of(buf, count, datatype);
        if (!state || unit == 0) [[unlikely]] {
            return false;
        }
        communicator =
            comm == MPI_COMM_WORLD ? state->comm_world.get() : state->communicators.find(comm);
        if (!communicator) [[unlikely]] {
            return false;
        }
        partner = communicator->partner_if_known(rank);
        data = {pointer_to(address_of(buf)), static_cast<size_t>(count) * unit};
        return __builtin_expect(partner != nullptr, true);
    }
};

inline bool send(const void* buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                 MPI_Comm comm) {
    Plain plain;
    return plain.check(buf, count, datatype, dest, comm) && tag >= 0 &&
           plain.state->engine.send_at_once(
               *plain.partner, {plain.communicator->context, plain.communicator->rank(), tag},
               plain.data);
}

inline bool isend(const void* buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                  MPI_Comm comm, MPI_Request* request) {
    if (!request || !fast_path_instance || !fast_path_instance->requests.handles.has_spare() ||
        !send(buf, count, datatype, dest, tag, comm)) [[unlikely]] {
        return false;
    }
    RequestTable::Entry& entry = fast_path_instance->requests.handles.add_spare();
    entry.finish_as_sent();
    *request = entry.handle();
    return true;
}

/// A wrong tag needs no check here, since it matches no message.
inline bool recv(void* buf, MPI_Count count, MPI_Datatype datatype, int source, int tag,
                 MPI_Comm comm, MPI_Status* status) {
    Plain plain;
    if (!plain.check(buf, count, datatype, source, comm)) [[unlikely]] {
        return false;
    }
    Envelope envelope{plain.communicator->context, source, tag};
    const auto size = plain.state->engine.receive_at_once(*plain.partner, envelope, plain.data);
    if (size) {
        set_status(status, envelope, *size);
    }
    return size.has_value();
}

inline bool irecv(void* buf, MPI_Count count, MPI_Datatype datatype, int source, int tag,
                  MPI_Comm comm, MPI_Request* request) {
    Plain plain;
    if (!plain.check(buf, count, datatype, source, comm) || tag < 0 || !request ||
        !plain.state->requests.handles.has_spare()) [[unlikely]] {
        return false;
    }
    RequestTable::Entry& entry = plain.state->requests.handles.add_spare();
    entry.assign({.envelope = {plain.communicator->context, source, tag},
                  .is_receive = true,
                  .data = plain.data.data(),
                  .capacity = plain.data.size(),
                  .peer = plain.partner,
                  .comm = comm});
    plain.state->engine.start_receive(entry);
    *request = entry.handle();
    return true;
}

} // namespace barempi::mpi::api::fast_path

// The commonest sends and receives, in one stretch of code without a call. Each returns false,
// having done nothing, for anything unusual or wrong, and its binding then takes the general way.
#pragma once

#include "libmpi/bindings/binding.h"

namespace barempi::mpi::shortcuts {

/// A predefined datatype, and a named partner that this rank has met.
struct Plain {
    Runtime* state = plain_runtime;
    Communicator* communicator = nullptr;
    const Communicator::Contact* partner = nullptr;
    MutableBytes data;

    [[nodiscard]] bool check(const void* buf, int count, MPI_Datatype datatype, int rank,
                             MPI_Comm comm) {
        const size_t unit = dense_size_of(buf, count, datatype);
        if (!state || unit == 0) [[unlikely]] {
            return false;
        }
        communicator =
            comm == MPI_COMM_WORLD ? state->world.get() : state->communicators.find(comm);
        if (!communicator || !communicator->has_partner(rank)) [[unlikely]] {
            return false;
        }
        partner = &communicator->partner_as_known(rank);
        data = {pointer_to(address_of(buf)), static_cast<size_t>(count) * unit};
        return __builtin_expect(partner->peer != nullptr, true);
    }
};

inline bool send(BAREMPI_OUT) {
    Plain plain;
    return plain.check(buf, count, datatype, dest, comm) && tag >= 0 &&
           plain.state->engine.send_at_once(
               *plain.partner->peer, {plain.partner->context, plain.communicator->rank(), tag},
               plain.data);
}

inline bool start_send(BAREMPI_OUT, MPI_Request* request) {
    if (!request || !plain_runtime || !plain_runtime->operations.has_spare() ||
        !send(buf, count, datatype, dest, tag, comm)) [[unlikely]] {
        return false;
    }
    Operations::Entry& operation = plain_runtime->operations.add_spare();
    operation.request.mark_as_sent();
    *request = operation.handle();
    return true;
}

inline bool receive(BAREMPI_IN, MPI_Status* status) {
    Plain plain;
    if (!plain.check(buf, count, datatype, source, comm) || (tag < 0 && tag != MPI_ANY_TAG))
        [[unlikely]] {
        return false;
    }
    Envelope envelope{plain.communicator->context(), source, tag};
    const auto size =
        plain.state->engine.receive_at_once(*plain.partner->peer, envelope, plain.data);
    if (size) {
        set_status(status, envelope, *size);
    }
    return size.has_value();
}

inline bool start_receive(BAREMPI_IN, MPI_Request* request) {
    Plain plain;
    if (!plain.check(buf, count, datatype, source, comm) || tag < 0 || !request ||
        !plain.state->operations.has_spare()) [[unlikely]] {
        return false;
    }
    Operations::Entry& operation = plain.state->operations.add_spare();
    operation.request = {.envelope = {plain.communicator->context(), source, tag},
                         .is_receive = true,
                         .data = plain.data.data(),
                         .capacity = plain.data.size(),
                         .peer = plain.partner->peer,
                         .comm = comm};
    plain.state->engine.start_receive(operation.request);
    *request = operation.handle();
    return true;
}

} // namespace barempi::mpi::shortcuts

// Sends and receives whose arguments have been checked, for the bindings that start them.
#pragma once

#include "libmpi/bindings/binding.h"

namespace barempi::mpi {

enum class Mode { standard, synchronous, buffered };

constexpr Envelope from_nobody{0, MPI_PROC_NULL, MPI_ANY_TAG};

struct Outgoing {
    [[gnu::always_inline]] Outgoing(Communicator& communicator, const Buffer& buffer, int dest,
                                    int tag)
        : engine(communicator.engine()), envelope{0, communicator.rank(), tag}, data(buffer),
          comm(communicator.handle) {
        check_tag(tag);
        if (dest != MPI_PROC_NULL) [[likely]] {
            const auto& partner =
                communicator.partner(checked_rank(dest, communicator.partner_count()));
            envelope.context = partner.context;
            to = partner.peer;
        }
    }

    /// Returns false if it takes a request.
    [[gnu::always_inline]] bool try_to_finish(Mode mode) const {
        if (to && mode == Mode::buffered) {
            runtime().buffered.send(*to, envelope, data);
            return true;
        }
        return !to || (mode == Mode::standard && !data.layout &&
                       engine.send_at_once(*to, envelope, data.bytes()));
    }

    /// After `try_to_finish` has failed. Data with gaps needs `staging`.
    void start(Request& send, Mode mode, std::optional<Staging>* staging) const;
    void send_and_wait(Mode mode) const;

    Engine& engine;
    Envelope envelope;
    Buffer data;
    MPI_Comm comm;
    Peer* to = nullptr;
};

/// Likewise a receive or a probe.
struct Incoming {
    [[gnu::always_inline]] Incoming(Communicator& communicator, int source, int tag)
        : engine(communicator.engine()), pattern{communicator.context(), source, tag},
          comm(communicator.handle) {
        if (tag != MPI_ANY_TAG) {
            check_tag(tag);
        }
        if (source != MPI_ANY_SOURCE && source != MPI_PROC_NULL) [[likely]] {
            from = communicator.partner(checked_rank(source, communicator.partner_count())).peer;
        }
    }

    bool is_null() const { return pattern.source == MPI_PROC_NULL; }

    Request request() const {
        return {.envelope = is_null() ? from_nobody : pattern,
                .complete = is_null(),
                .is_receive = true,
                .peer = from,
                .comm = comm};
    }

    [[gnu::always_inline]] void start(Request& receive, const Buffer& buffer,
                                      std::optional<Staging>* staging) const {
        receive = request();
        aim(receive, buffer, staging);
        if (!is_null()) [[likely]] {
            engine.start_receive(receive);
        }
    }

    static void aim(Request& receive, const Buffer& buffer, std::optional<Staging>* staging) {
        receive.data = buffer.data;
        receive.capacity = buffer.size;
        if (buffer.layout) [[unlikely]] {
            receive.staging = &staging->emplace(buffer);
            receive.data = receive.staging->bytes().data();
        }
    }

    Engine& engine;
    Envelope pattern;
    MPI_Comm comm;
    Peer* from = nullptr;
};

/// Makes a request, and has `start(request, staging)` start it. If that throws, there is none.
template <typename Start>
[[gnu::always_inline]] inline MPI_Request new_request(const Buffer& buffer, Start start) {
    Runtime& state = *active_runtime;
    Operations::Entry& operation = state.operations.add();
    try {
        if (buffer.layout) [[unlikely]] {
            operation.task = std::make_unique<Task>();
        }
        start(operation.request, buffer.layout ? &operation.task->staging : nullptr);
    } catch (...) {
        state.remove(operation);
        throw;
    }
    return operation.handle();
}

/// For a request that is no plain message.
Operations::Entry& new_request(std::unique_ptr<Task> task, MPI_Comm comm);
/// Null for MPI_REQUEST_NULL.
[[gnu::always_inline]] inline Operations::Entry* operation_of(MPI_Request handle) {
    Operations::Entry* operation = runtime().operations.find(handle);
    if (operation ? operation->task && operation->task->is_abandoned : handle != MPI_REQUEST_NULL)
        [[unlikely]] {
        fail(MPI_ERR_REQUEST, "a request is not one, or has been completed or freed already");
    }
    return operation;
}

} // namespace barempi::mpi

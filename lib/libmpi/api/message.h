// Sends and receives whose arguments have been checked, for the bodies that start them.
//
// Where a function takes `ops`, those become the request's. They may be null only if the data has
// no gaps, since they hold its packed copy.
#pragma once

#include "libmpi/api/message_checker.h"
#include "libmpi/pt2pt/status.h"

namespace barempi::mpi::api {

enum class Mode { standard, synchronous, buffered };

struct Outgoing {
    [[gnu::always_inline]] Outgoing(Communicator& communicator, const Buffer& buffer, int dest,
                                    int tag)
        : engine(communicator.engine()), envelope{communicator.context, communicator.rank(), tag},
          data(buffer), comm(communicator.handle) {
        check_tag(tag);
        if (dest != MPI_PROC_NULL) [[likely]] {
            to = &communicator.partner(checked_rank(dest, communicator.partner_count()));
        }
    }

    /// Returns false, having done nothing, if the send needs a request.
    [[gnu::always_inline]] bool try_to_finish(Mode mode) const {
        if (checker && to) [[unlikely]] {
            checker->check_send(*to, envelope, data);
        }
        if (to && mode == Mode::buffered) {
            instance().buffer_for(comm).send(*to, envelope, data);
            return true;
        }
        return !to || (mode == Mode::standard && !data.layout &&
                       engine.send_at_once(*to, envelope, data.bytes()));
    }

    /// For a send that `try_to_finish` has not finished.
    void start(Request& send, Mode mode, LayoutOps* ops) const {
        if (ops) {
            ops->set(data);
        }
        send = {.envelope = envelope,
                .synchronous = mode == Mode::synchronous,
                .data = data.data,
                .capacity = data.size,
                .peer = to,
                .comm = comm,
                .ops = ops};
        engine.start_send(send);
    }

    Engine& engine;
    Envelope envelope;
    Buffer data;
    MPI_Comm comm;
    Peer* to = nullptr;
};

/// A receive or a probe.
struct Incoming {
    [[gnu::always_inline]] Incoming(Communicator& communicator, int source, int tag)
        : engine(communicator.engine()), pattern{communicator.context, source, tag},
          comm(communicator.handle) {
        if (tag != MPI_ANY_TAG) {
            check_tag(tag);
        }
        if (source != MPI_ANY_SOURCE && source != MPI_PROC_NULL) [[likely]] {
            from = &communicator.partner(checked_rank(source, communicator.partner_count()));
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
                                      LayoutOps* ops) const {
        receive = request();
        set_buffer(receive, buffer, ops);
        if (!is_null()) [[likely]] {
            engine.start_receive(receive);
        }
    }

    static void set_buffer(Request& receive, const Buffer& buffer, LayoutOps* ops) {
        receive.ops = ops;
        if (checker && !receive.complete) [[unlikely]] {
            checker->check_receive(receive, buffer);
        }
        if (ops) {
            ops->set(buffer);
        }
        receive.data = buffer.data;
        receive.capacity = buffer.size;
    }

    Engine& engine;
    Envelope pattern;
    MPI_Comm comm;
    Peer* from = nullptr;
};

/// Has `start(request, ops)` start a receive on this stack, and waits for it.
template <typename Start>
[[gnu::always_inline]] inline void receive_and_wait(const Buffer& buffer, MPI_Status* status,
                                                    Start start) {
    LayoutOps ops;
    Request receive;
    start(receive, buffer.layout ? &ops : nullptr);
    active_instance->engine.progress.wait_for(receive);
    report_message(receive, status);
}

/// Makes a request, and has `start(request, ops)` start it. If that throws, there is none.
template <typename Start>
[[gnu::always_inline]] inline MPI_Request new_request(const Buffer& buffer, Start start) {
    RequestTable& requests = active_instance->requests;
    RequestTable::Entry& entry = requests.handles.add();
    try {
        if (buffer.layout) [[unlikely]] {
            entry.attach(std::make_unique<LayoutOps>());
        }
        start(entry, static_cast<LayoutOps*>(entry.ops));
    } catch (...) {
        requests.remove(entry);
        throw;
    }
    return entry.handle();
}

} // namespace barempi::mpi::api

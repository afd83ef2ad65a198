#include "libmpi/collectives/round.h"

namespace barempi::mpi::collectives {

[[gnu::noinline]] Round::Extras& Round::extras() {
    return extras_ ? *extras_ : extras_.emplace();
}

void Round::append(Step& step) {
    *std::exchange(extras().end_of_steps, &step.next) = &step;
}

/// The reserve is there to get out of a round, and not to hold its data as well.
[[gnu::noinline]] void* Round::allocate_on_heap(size_t size) {
    void* memory = extras().records.allocate(size);
    if (may_fail_ && bookkeeping().reserve.holds(memory)) {
        fail_here();
    }
    return memory;
}

[[gnu::noinline]] std::byte* Round::scratch_on_heap(size_t size) {
    if (!may_fail_) {
        return static_cast<std::byte*>(allocate_on_heap(size));
    }
    std::byte* memory = has_failed() ? nullptr : new (std::nothrow) std::byte[size];
    memory ? (void)extras().memory.emplace_front(memory) : fail_here();
    return memory;
}

Blocks Round::make_blocks(size_t count) {
    auto* first = static_cast<MutableBytes*>(allocate(count * sizeof(MutableBytes)));
    std::uninitialized_value_construct_n(first, count);
    return {first, count};
}

MutableBytes Round::stage_copy(const Buffer& buffer, bool is_read, bool is_written) try {
    const Staging& copy = (is_written ? extras().outputs : extras().inputs).emplace_front(buffer);
    if (is_read) {
        copy.pack();
    }
    return copy.bytes();
} catch (const std::bad_alloc&) {
    fail_here();
    return {static_cast<std::byte*>(nullptr), buffer.size};
}

Request Round::request_for(int rank, Bytes data, bool is_receive) {
    const Communicator::Contact& other = communicator_.contact(rank);
    return {.envelope = envelope_in(is_receive ? communicator_.context() : other.context),
            .is_receive = is_receive,
            .data = const_cast<std::byte*>(data.data()),
            .capacity = data.size(),
            .peer = other.peer,
            .comm = communicator_.handle};
}

/// The engine points to each, so they must never move.
void Round::add(const Request& request) {
    auto* started = new (allocate(sizeof(Started))) Started{{request, this}, nullptr};
    completion_ ? record([this, started] { launch(*started); }) : launch(*started);
}

/// The message of a round that has failed has the complement of the culprit as its source.
void Round::launch(Started& request) {
    if (culprit_) [[unlikely]] {
        request.capacity = 0;
        request.envelope.source = static_cast<int32_t>(~*culprit_);
    }
    if (request.is_receive) {
        engine_.start_receive(request);
    } else if (completion_ && engine_.send_at_once(*request.peer, request.envelope,
                                                   {request.data, request.capacity})) {
        return;
    } else {
        engine_.start_send(request);
    }
    request.next = std::exchange(started_, &request);
}

[[gnu::noinline]] void Round::swap_in_steps(int to, Bytes out, int from, MutableBytes in) {
    start_send(to, out);
    start_receive(from, in);
    wait();
}

void Round::swap_and_combine(int to, Bytes out, int from, MutableBytes theirs,
                             const Reduction& reduction, Bytes mine, MutableBytes result) {
    if (!is_direct_ || !reduction.kernel || from == nobody) {
        swap(to, out, from, theirs);
        combine(reduction, mine, theirs, result);
        return;
    }
    start_send(to, out);
    Combining receive{request_for(from, theirs, true), reduction.kernel, mine.data(),
                      result.data()};
    receive.may_combine = true;
    engine_.start_receive(receive);
    engine_.wait_for(receive);
    note(receive);
    wait();
    if (receive.may_combine) {
        combine(reduction, mine, theirs, result);
    }
}

void Round::start_offer(int to, Bytes out) {
    // From here on a second copy costs more than the receiver's answer.
    constexpr size_t least = 2 * kib;
    if (!is_direct_ || out.size() < least ||
        !engine_.is_within_reach(*communicator_.contact(to).peer)) {
        start_send(to, out);
        return;
    }
    Request send = request_for(to, out, false);
    send.synchronous = true;
    add(send);
}

[[gnu::flatten]] void Round::start_send(int to, Bytes out) {
    if (to == nobody) {
        return;
    }
    const Request send = request_for(to, out, false);
    if (!is_direct_ || !engine_.send_at_once(*send.peer, send.envelope, out)) {
        add(send);
    }
}

[[gnu::flatten]] void Round::start_receive(int from, MutableBytes in) {
    if (from != nobody) {
        add(request_for(from, in, true));
    }
}

void Round::wait() {
    if (completion_) {
        append(*new (allocate(sizeof(Step))) Step{nullptr});
        return;
    }
    for (; started_; started_ = started_->next) {
        engine_.wait_for(*started_);
        note(*started_);
    }
}

void Round::copy(Bytes from, MutableBytes to) {
    note_size(from.size(), to.size());
    const size_t size = std::min(from.size(), to.size());
    if (from.data() != to.data() && size > 0) {
        const bool overlaps = address_of(from.data()) - address_of(to.data()) + size < 2 * size;
        then([=] {
            overlaps ? (void)std::memmove(to.data(), from.data(), size)
                     : sys::copy(to.data(), from.data(), size);
        });
    }
}

void Round::note(const Request& request) {
    if (request.envelope.source < 0) [[unlikely]] {
        note_failure(request.envelope);
    }
    note_size(request.message_size, request.capacity);
}

void Round::note_size(size_t message_size, size_t capacity) {
    if (message_size > capacity) {
        has_error_ = true;
        overlong_ = message_size;
        room_ = capacity;
    }
}

[[gnu::noinline]] void Round::note_failure(const Envelope& envelope) {
    culprit_ = culprit_.value_or(~static_cast<uint32_t>(envelope.source));
    has_error_ = true;
    is_direct_ = false;
}

/// Where the error will end the job anyway, it need not wait for the other ranks.
[[gnu::noinline]] void Round::fail_here() {
    note_failure({0, static_cast<int32_t>(~static_cast<uint32_t>(Attachment::get().process())), 0});
    if (communicator_.errhandler == MPI_ERRORS_ARE_FATAL && !completion_ && !started_) {
        throw_error();
    }
}

void Round::throw_error() const {
    if (!culprit_) {
        fail(MPI_ERR_TRUNCATE, "a rank sent %zu bytes where this one has room for %zu", overlong_,
             room_);
    }
    if (ProcessId{*culprit_} == Attachment::get().process()) {
        fail(MPI_ERR_NO_MEM, "there is not enough memory");
    }
    fail(MPI_ERR_NO_MEM, "rank %u has not enough memory for its part", *culprit_);
}

void Round::finish_extras() {
    for (const Staging& output : extras().outputs) {
        then([&output] { output.unpack(output.bytes().size()); });
    }
    if (completion_) {
        keep(communicator_.shared_from_this());
        engine_.start_chore(*this);
    }
}

void Round::advance() noexcept {
    for (Step*& step = extras().next_step; step; step = step->next) {
        if (step->take) {
            step->take(*step);
            continue;
        }
        for (; started_ && started_->complete; started_ = started_->next) {
            note(*started_);
        }
        if (started_) {
            started_->is_awaited = true;
            // For the report of a deadlock.
            completion_->peer = started_->peer;
            completion_->envelope = started_->envelope;
            return;
        }
    }
    completion_->complete = true;
}

} // namespace barempi::mpi::collectives

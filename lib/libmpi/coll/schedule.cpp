#include "libmpi/coll/schedule.h"
#include "libemulator/copy.h"

namespace barempi::mpi::coll {
namespace {

/// Lets a receive reduce its operand straight out of the sender's memory, which saves a copy.
struct ReduceInPlace final : RequestOps {
    ReduceInPlace(Kernel by, const std::byte* own, bool own_is_left, std::byte* result)
        : kernel(by), mine(own), mine_is_left(own_is_left), out(result) {}

    bool use_in_place(const Request& receive, const std::byte* theirs) noexcept override {
        is_done = receive.received() == receive.capacity &&
                  !emulator::would_collide(theirs, mine) && !emulator::would_collide(theirs, out);
        if (is_done) {
            emulator::prefetch_for_writing({out, receive.capacity});
            mine_is_left ? kernel(mine, theirs, out, receive.capacity)
                         : kernel(theirs, mine, out, receive.capacity);
        }
        return is_done;
    }

    Kernel kernel;
    const std::byte* mine;
    bool mine_is_left;
    std::byte* out;
    bool is_done = false;
};

} // namespace

[[gnu::noinline]] Schedule::Extras& Schedule::extras() {
    return extras_ ? *extras_ : extras_.emplace(*this);
}

/// The emergency pool is there to bring a schedule to its end, and not to hold its data as well.
[[gnu::noinline]] void* Schedule::allocate_on_heap(size_t size) {
    void* memory = extras().records.allocate(size);
    if (may_fail_ && engine_.pool.arena.holds(memory)) {
        fail_here();
    }
    return memory;
}

[[gnu::noinline]] std::byte* Schedule::scratch_on_heap(size_t size) {
    if (!may_fail_) {
        return static_cast<std::byte*>(allocate_on_heap(size));
    }
    std::byte* memory = has_failed() ? nullptr : new (std::nothrow) std::byte[size];
    memory ? (void)extras().memory.emplace_front(memory) : fail_here();
    return memory;
}

MutableBytes Schedule::stage_copy(const Buffer& buffer, bool is_read, bool is_written) try {
    const Staging& copy = (is_written ? extras().outputs : extras().inputs).emplace_front(buffer);
    if (is_read) {
        then([&copy] { copy.pack(); });
    }
    return copy.bytes();
} catch (const std::bad_alloc&) {
    fail_here();
    return {static_cast<std::byte*>(nullptr), buffer.size};
}

Request Schedule::request_for(Peer& peer, Bytes data, bool is_receive) {
    return {.envelope = envelope(),
            .is_receive = is_receive,
            .data = const_cast<std::byte*>(data.data()),
            .capacity = data.size(),
            .peer = &peer,
            .comm = communicator_.handle};
}

/// The engine points to each message, so each gets memory that never moves.
void* Schedule::room_for_message() {
    return spare_ ? std::exchange(spare_, spare_->next_started) : allocate(sizeof(Message));
}

void* Schedule::add_message(int rank, Bytes data, bool is_receive) {
    void* memory = room_for_message();
    auto start = [=, this] {
        launch(memory, request_for(communicator_.member(rank), data, is_receive));
    };
    is_recorded() ? record(start) : start();
    return memory;
}

/// The message of a schedule that has failed is empty, and its source is the culprit's complement.
void Schedule::launch(void* memory, const Request& request) {
    Message& message = *new (memory) Message{request, started_};
    if (has_failed()) [[unlikely]] {
        message.capacity = 0;
        message.envelope.source = static_cast<int32_t>(~failure_.culprit);
    }
    if (message.is_receive) {
        engine_.start_receive(message);
    } else if (is_recorded() && engine_.send_at_once(*message.peer, message.envelope,
                                                     {message.data, message.capacity})) {
        return;
    } else {
        engine_.start_send(message);
    }
    started_ = &message;
}

[[gnu::noinline]] void Schedule::launch_rest(const Exchange& exchange, bool is_sent) {
    if (!is_sent) {
        launch(exchange.send, request_for(exchange.to, exchange.out, false));
    }
    launch(exchange.receive, request_for(exchange.from, exchange.in, true));
}

[[gnu::noinline]] void Schedule::sendrecv_in_steps(int to, Bytes out, int from, MutableBytes in) {
    if (is_recorded() && to != nobody && from != nobody) {
        append(Exchange{{Step::Type::exchange},
                        communicator_.member(to),
                        out,
                        communicator_.member(from),
                        in,
                        room_for_message(),
                        room_for_message()});
    } else {
        start_send(to, out);
        start_receive(from, in);
    }
    wait();
}

[[gnu::noinline]] void Schedule::receive(int from, MutableBytes in) {
    const bool is_done = is_immediate_ && !started_ &&
                         (from == nobody || receive_at_once(communicator_.member(from), in));
    if (!is_done) {
        sendrecv_in_steps(nobody, {}, from, in);
    }
}

[[gnu::noinline]] void Schedule::combine_in_steps(Reduction reduction, Bytes left, Bytes right,
                                                  MutableBytes out) {
    if (is_recorded() && reduction.kernel) {
        append(Combine{{Step::Type::combine}, reduction.kernel, left.data(), right.data(), out});
        return;
    }
    then([=, this] {
        try {
            reduction(left, right, out);
        } catch (const std::bad_alloc&) {
            fail_here();
        }
    });
}

void Schedule::receive_and_combine(int from, MutableBytes theirs, const Reduction& reduction,
                                   Bytes mine, MutableBytes result) {
    ReduceInPlace in_place(reduction.kernel, mine.data(), rank() < from, result.data());
    if (is_immediate_ && reduction.kernel) {
        Request receive = request_for(communicator_.member(from), theirs, true);
        receive.ops = &in_place;
        engine_.start_receive(receive);
        engine_.progress.wait_for(receive);
        note(receive);
    } else {
        start_receive(from, theirs);
    }
    wait();
    if (!in_place.is_done) {
        rank() < from ? combine(reduction, mine, theirs, result)
                      : combine(reduction, theirs, mine, result);
    }
}

void Schedule::start_mutual_send(int to, Bytes out) {
    // From this size on, a second copy costs more than the receiver's FIN.
    constexpr size_t least = 2 * kib;
    if (!is_immediate_ || out.size() < least ||
        !engine_.transport.reads_cheaply(communicator_.member(to))) {
        start_send(to, out);
        return;
    }
    Request send = request_for(communicator_.member(to), out, false);
    send.synchronous = true;
    launch(room_for_message(), send);
}

[[gnu::flatten]] void Schedule::start_send(int to, Bytes out) {
    if (to == nobody) {
        return;
    }
    if (!is_immediate_ || !send_at_once(communicator_.member(to), out)) {
        add_message(to, out, false);
    }
}

[[gnu::flatten]] void Schedule::start_receive(int from, MutableBytes in) {
    if (from != nobody) {
        add_message(from, in, true);
    }
}

void Schedule::wait() {
    if (is_recorded()) {
        append(Wait{{Step::Type::wait}, nullptr});
        return;
    }
    while (Message* message = started_) {
        engine_.progress.wait_for(*message);
        note(*message);
        started_ = std::exchange(message->next_started, std::exchange(spare_, message));
    }
}

Request* Schedule::start_awaitable_receive(int from, MutableBytes in) {
    return from == nobody ? nullptr : static_cast<Message*>(add_message(from, in, true));
}

void Schedule::wait_for(Request* receive) {
    if (receive && is_recorded()) {
        append(Wait{{Step::Type::wait}, receive});
    } else if (receive) {
        engine_.progress.wait_for(*receive);
        note(*receive);
    }
}

void Schedule::copy(Bytes from, MutableBytes to) {
    note_size(from.size(), to.size(), engine_.self().id);
    const size_t size = std::min(from.size(), to.size());
    if (from.data() != to.data() && size > 0) {
        const bool overlaps = address_of(from.data()) - address_of(to.data()) + size < 2 * size;
        then([=] {
            overlaps ? (void)std::memmove(to.data(), from.data(), size)
                     : sys::copy(to.data(), from.data(), size);
        });
    }
}

void Schedule::note(const Request& request) {
    if (request.envelope.source < 0) [[unlikely]] {
        note_failure(~static_cast<uint32_t>(request.envelope.source));
    }
    note_size(request.message_size, request.capacity, request.peer->process);
}

void Schedule::note_size(size_t message_size, size_t capacity, ProcessId sender) {
    if (message_size > capacity && !has_failed()) {
        failure_ = {MPI_ERR_TRUNCATE, static_cast<uint32_t>(sender), message_size, capacity};
    }
}

[[gnu::noinline]] void Schedule::note_failure(uint32_t culprit) {
    if (!has_failed()) {
        failure_ = {.error = MPI_ERR_NO_MEM, .culprit = culprit};
    }
    is_immediate_ = false;
}

/// Where the error will end the job anyway, it need not wait for the other ranks.
[[gnu::noinline]] void Schedule::fail_here() {
    note_failure(static_cast<uint32_t>(engine_.self().id));
    if (communicator_.errhandler == MPI_ERRORS_ARE_FATAL && !is_recorded() && !started_) {
        throw_error();
    }
}

void Schedule::throw_error() const {
    if (!has_failed()) {
        fail(MPI_ERR_TRUNCATE,
             "the ranks disagree on the size: rank %u has sent %zu bytes where this one has room "
             "for %zu",
             failure_.culprit, failure_.overlong, failure_.room);
    }
    if (ProcessId{failure_.culprit} == engine_.self().id) {
        fail(MPI_ERR_NO_MEM, "there is not enough memory");
    }
    fail(MPI_ERR_NO_MEM, "rank %u has not enough memory for its part", failure_.culprit);
}

void Schedule::commit_extras() {
    for (const Staging& output : extras().outputs) {
        then([&output] { output.unpack(output.bytes().size()); });
    }
    if (is_recorded()) {
        keep(communicator_.shared_from_this());
        extras().failure_in_recording = failure_;
    }
}

[[gnu::noinline]] bool Schedule::is_over(const Wait& wait) {
    if (wait.awaited) {
        return is_over(*wait.awaited);
    }
    while (started_ && is_over(*started_)) {
        started_ = started_->next_started;
    }
    return !started_;
}

/// If not, the schedule goes on once it is, and a wait report of the collective's request names it.
bool Schedule::is_over(Request& message) {
    if (message.complete) {
        note(message);
        return true;
    }
    message.ops = &extras().waker;
    request_->peer = message.peer;
    request_->envelope = message.envelope;
    return false;
}

void Schedule::advance() noexcept {
    take_steps(extras().next_step);
}

} // namespace barempi::mpi::coll

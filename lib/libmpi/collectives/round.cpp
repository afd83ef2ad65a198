#include "libmpi/collectives/round.h"

namespace barempi::mpi::collectives {

[[gnu::noinline]] Round::Extras& Round::extras() {
    if (!extras_) {
        extras_ = std::make_unique<Extras>();
    }
    return *extras_;
}

MutableBytes Round::scratch_on_heap(size_t size) {
    return {extras().memory.emplace_front(new std::byte[size]).get(), size};
}

Blocks Round::make_blocks(size_t count) {
    auto* first = reinterpret_cast<MutableBytes*>(scratch(count * sizeof(MutableBytes)).data());
    std::uninitialized_value_construct_n(first, count);
    return {first, count};
}

MutableBytes Round::stage_copy(const Buffer& buffer, bool is_read, bool is_written) {
    const Staging& copy = (is_written ? extras().outputs : extras().inputs).emplace_front(buffer);
    if (is_read) {
        copy.pack();
    }
    return copy.bytes();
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
Request& Round::add(const Request& request) {
    started_ = new (scratch(sizeof(Started)).data()) Started{request, started_};
    return *started_;
}

[[gnu::noinline]] void Round::swap_in_steps(int to, Bytes out, int from, MutableBytes in) {
    start_send(to, out);
    start_receive(from, in);
    wait();
}

void Round::swap_and_combine(int to, Bytes out, int from, MutableBytes theirs,
                             const Reduction& reduction, Bytes mine, MutableBytes result) {
    if (completion_ || !reduction.kernel || from == nobody) {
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
    note(receive.message_size, receive.capacity);
    wait();
    if (receive.may_combine) {
        reduction(mine, theirs, result);
    }
}

void Round::start_offer(int to, Bytes out) {
    // From here on a second copy costs more than the receiver's answer.
    constexpr size_t least = 2 * kib;
    if (completion_ || out.size() < least ||
        !engine_.is_within_reach(*communicator_.contact(to).peer)) {
        start_send(to, out);
        return;
    }
    Request& send = add(request_for(to, out, false));
    send.synchronous = true;
    engine_.start_send(send);
}

[[gnu::flatten]] void Round::start_send(int to, Bytes out) {
    if (to != nobody) {
        then([this, send = request_for(to, out, false)] {
            if (!engine_.send_at_once(*send.peer, send.envelope, {send.data, send.capacity})) {
                engine_.start_send(add(send));
            }
        });
    }
}

[[gnu::flatten]] void Round::start_receive(int from, MutableBytes in) {
    if (from != nobody) {
        then(
            [this, receive = request_for(from, in, true)] { engine_.start_receive(add(receive)); });
    }
}

void Round::wait() {
    if (completion_) {
        extras().steps.emplace_back();
        return;
    }
    for (; started_; started_ = started_->next) {
        engine_.wait_for(*started_);
        note(started_->message_size, started_->capacity);
    }
}

void Round::copy(Bytes from, MutableBytes to) {
    note(from.size(), to.size());
    const size_t size = std::min(from.size(), to.size());
    if (from.data() != to.data() && size > 0) {
        const bool overlaps = address_of(from.data()) - address_of(to.data()) + size < 2 * size;
        then([=] {
            overlaps ? (void)std::memmove(to.data(), from.data(), size)
                     : sys::copy(to.data(), from.data(), size);
        });
    }
}

void Round::note(size_t message_size, size_t capacity) {
    if (message_size > capacity) {
        overlong_ = message_size;
        room_ = capacity;
    }
}

void Round::finish_extras() {
    for (const Staging& output : extras().outputs) {
        then([&output] { output.unpack(output.bytes().size()); });
    }
    if (completion_) {
        keep(communicator_.shared_from_this());
        engine_.add_chore(*this);
    }
}

bool Round::advance() {
    const auto& steps = extras_->steps;
    size_t& next = extras_->next_step;
    const size_t first = next;
    for (; next < steps.size(); next++) {
        if (steps[next]) {
            steps[next]();
            continue;
        }
        for (; started_ && started_->complete; started_ = started_->next) {
            note(started_->message_size, started_->capacity);
        }
        if (started_) {
            // For the report of a deadlock.
            completion_->peer = started_->peer;
            completion_->envelope = started_->envelope;
            return next != first;
        }
    }
    is_done = completion_->complete = true;
    return true;
}

} // namespace barempi::mpi::collectives

// Pairs messages with receives, in the order that the standard demands: a message takes the oldest
// receive that fits it, and a receive the oldest message. Each source has queues of its own, so
// what is waiting for or from one rank never slows the matching of another's.
#pragma once

#include "libbase/bytes.h"
#include "libmpi/match_queue.h"

namespace barempi::mpi {

struct Peer;
class Staging;

/// A send or a receive under way.
struct Request {
    enum class Stage : uint8_t {
        new_or_over,
        queued,     ///< In a queue of posted receives, or of sends that have no room yet.
        offered,    ///< A send whose receiver has been told of it.
        cancelling, ///< And has been asked to forget it.
        streaming,  ///< Matched, and its data is on its way.
    };

    /// What a report says that a wait for it is about.
    enum class Errand : uint8_t { message, window, lock };

    static constexpr bool has_wildcards = true;

    Envelope envelope; ///< Of a receive that has matched: the message's.
    bool complete = false;
    bool is_receive = false;
    bool synchronous = false;
    bool cancelled = false;
    bool may_combine = false; ///< It is a Combining receive, and has not combined yet.
    bool is_awaited = false;  ///< It is a ChoreRequest, and its chore cannot go on without it.
    Stage stage = Stage::new_or_over;
    Errand errand = Errand::message;
    std::byte* data = nullptr;
    size_t capacity = 0;              ///< Of the buffer.
    Peer* peer = nullptr;             ///< Null for a receive from any source.
    MPI_Comm comm = MPI_COMM_WORLD;   ///< Whose error handler it is under.
    const Staging* staging = nullptr; ///< Of a receive: what `data` is a copy for.
    size_t message_size = 0; ///< Of a receive that has matched. More than `capacity` is an error.
    size_t moved = 0;        ///< While streaming.
    uint64_t age = 0;        ///< Of a posted receive.
    uint64_t receiver = 0;   ///< Of a streaming send: the request on the other side.
    ListHook<Request> hook{};

    /// For a send that was over at once. It sets only what is read of a complete request.
    void mark_as_sent() {
        complete = true;
        is_receive = cancelled = false;
        message_size = 0;
    }

    size_t received() const { return message_size < capacity ? message_size : capacity; }
    bool truncated() const { return message_size > capacity; }
};

/// A receive whose message is only the right operand of a reduction. If the engine can read it in
/// the sender's memory, it reduces it from there, and leaves the buffer alone.
struct Combining : Request {
    void (*kernel)(const std::byte* left, const std::byte* right, std::byte* out, size_t size);
    const std::byte* left;
    std::byte* out;
};

using RequestQueue = List<Request, &Request::hook>;

/// Stands for a message whose sender keeps the data until a receive has matched it.
struct Offer {
    uint64_t size;
    uint64_t address;
    uint64_t request; ///< The sender's.
};

/// A message that has arrived before its receive.
struct Unmatched {
    static constexpr bool has_wildcards = false;

    Envelope envelope;
    Peer* from;
    bool has_data; ///< It follows this struct, and of `offer` only the size means anything.
    Offer offer;
    uint64_t age = 0;
    ListHook<Unmatched> in_source{};
    ListHook<Unmatched> in_all{};

    std::byte* data() { return reinterpret_cast<std::byte*>(this + 1); }
};

struct SourceQueues {
    MatchQueue<Request, &Request::hook> posted;
    MatchQueue<Unmatched, &Unmatched::in_source> unmatched;
};

/// Where a function takes a pointer to a source, null is MPI_ANY_SOURCE.
class Matcher {
  public:
    void post(SourceQueues* source, Request& receive) {
        receive.age = count_++;
        (source ? source->posted : any_source_).push_back(receive);
    }

    void withdraw(SourceQueues* source, Request& receive) {
        (source ? source->posted : any_source_).remove(receive);
    }

    /// Removes and returns the receive that an arriving message is for.
    Request* take_receive(SourceQueues& source, const Envelope& message) {
        Request* named = source.posted.find(message);
        Request* any = any_source_.find(message);
        if (any && (!named || any->age < named->age)) {
            any_source_.remove(*any);
            return any;
        }
        if (named) {
            source.posted.remove(*named);
        }
        return named;
    }

    void keep(SourceQueues& source, Unmatched& message) {
        message.age = count_++;
        source.unmatched.push_back(message);
        all_unmatched_.push_back(message);
    }

    Unmatched* find_message(SourceQueues* source, const Envelope& pattern) {
        return source ? source->unmatched.find(pattern) : all_unmatched_.find(pattern);
    }

    /// Nothing has a claim on the source's next message, or comes before it.
    bool is_clear_for(const SourceQueues& source) const {
        return source.posted.list().empty() && source.unmatched.list().empty() &&
               any_source_.list().empty();
    }

    const Unmatched* oldest_message() const { return all_unmatched_.list().first(); }

    void remove(SourceQueues& source, Unmatched& message) {
        source.unmatched.remove(message);
        all_unmatched_.remove(message);
    }

  private:
    MatchQueue<Request, &Request::hook> any_source_;
    MatchQueue<Unmatched, &Unmatched::in_all> all_unmatched_;
    uint64_t count_ = 0;
};

} // namespace barempi::mpi

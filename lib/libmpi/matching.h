// Pairs messages with receives, in the order that the standard demands: a message takes the oldest
// receive that fits it, and a receive the oldest message. Each source has queues of its own, so
// what is waiting for or from one rank never slows the matching of another's.
#pragma once

#include "libbase/bytes.h"
#include "libbase/list.h"
#include "libmpi/include/mpi.h"

namespace barempi::mpi {

struct Peer;
class Staging;

struct Envelope {
    uint32_t context;
    int32_t source; ///< In the communicator. A receive may have wildcards here and in the tag.
    int32_t tag;
};

/// A send or a receive under way.
struct Request {
    enum class Stage : uint8_t {
        new_or_over,
        queued,    ///< In a queue of posted receives, or of sends that have no room yet.
        offered,   ///< A send whose receiver has been told of it.
        streaming, ///< Matched, and its data is on its way.
    };

    Envelope envelope; ///< Of a receive that has matched: the message's.
    bool complete = false;
    bool is_receive = false;
    bool synchronous = false;
    bool cancelled = false;
    Stage stage = Stage::new_or_over;
    std::byte* data = nullptr;
    size_t capacity = 0;              ///< Of the buffer.
    Peer* peer = nullptr;             ///< Null for a receive from any source.
    MPI_Comm comm = MPI_COMM_WORLD;   ///< Whose error handler it is under.
    const Staging* staging = nullptr; ///< Of a receive: what `data` is a copy for.
    size_t message_size = 0; ///< Of a receive that has matched. More than `capacity` is an error.
    size_t moved = 0;        ///< While streaming.
    uint64_t token = 0;      ///< A posted receive's age, or a streaming send's receiving request.
    ListHook<Request> hook{};

    size_t received() const { return message_size < capacity ? message_size : capacity; }
    bool truncated() const { return message_size > capacity; }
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
    Envelope envelope;
    Peer* from;
    bool has_data; ///< It follows this struct, and of `offer` only the size means anything.
    Offer offer;
    ListHook<Unmatched> in_source{};
    ListHook<Unmatched> in_all{};

    std::byte* data() { return reinterpret_cast<std::byte*>(this + 1); }
};

struct SourceQueues {
    RequestQueue posted;
    List<Unmatched, &Unmatched::in_source> unmatched;
};

/// Where a function takes a pointer to a source, null is MPI_ANY_SOURCE.
class Matcher {
  public:
    void post(SourceQueues* source, Request& receive) {
        receive.token = posted_count_++;
        (source ? source->posted : any_source_).push_back(receive);
    }

    void withdraw(SourceQueues* source, Request& receive) {
        (source ? source->posted : any_source_).remove(receive);
    }

    /// Removes and returns the receive that an arriving message is for.
    Request* take_receive(SourceQueues& source, const Envelope& message) {
        auto wants = [&](const Request& receive) { return fits(receive.envelope, message); };
        Request* named = source.posted.find(wants);
        Request* any = any_source_.find(wants);
        if (any && (!named || any->token < named->token)) {
            any_source_.remove(*any);
            return any;
        }
        if (named) {
            source.posted.remove(*named);
        }
        return named;
    }

    void keep(SourceQueues& source, Unmatched& message) {
        source.unmatched.push_back(message);
        all_unmatched_.push_back(message);
    }

    Unmatched* find_message(const SourceQueues* source, const Envelope& pattern) const {
        auto wanted = [&](const Unmatched& message) { return fits(pattern, message.envelope); };
        return source ? source->unmatched.find(wanted) : all_unmatched_.find(wanted);
    }

    const Unmatched* oldest_message() const { return all_unmatched_.first(); }

    void remove(SourceQueues& source, Unmatched& message) {
        source.unmatched.remove(message);
        all_unmatched_.remove(message);
    }

  private:
    static bool fits(const Envelope& pattern, const Envelope& message) {
        return pattern.context == message.context &&
               (pattern.tag == message.tag || pattern.tag == MPI_ANY_TAG);
    }

    RequestQueue any_source_;
    List<Unmatched, &Unmatched::in_all> all_unmatched_;
    uint64_t posted_count_ = 0;
};

} // namespace barempi::mpi

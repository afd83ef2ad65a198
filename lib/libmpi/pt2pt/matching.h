// Pairs messages with receives, in the order that the standard demands: a message takes the oldest
// receive that fits it, and a receive the oldest message. Each source has queues of its own, so
// what is waiting for or from one rank never slows the matching of another's.
#pragma once

#include "libmpi/pt2pt/match_queue.h"
#include "libmpi/pt2pt/packet.h"
#include "libmpi/pt2pt/request.h"

namespace barempi::mpi {

/// A message that has arrived before its receive.
struct UnexpectedMessage {
    static constexpr bool has_wildcards = false;

    Envelope envelope;
    Peer* from;
    bool is_eager; ///< If so, its data follows this struct, and of `rts` only the size is set.
    ReadyToSend rts;
    uint64_t age = 0;
    ListHook<UnexpectedMessage> in_source{};
    ListHook<UnexpectedMessage> in_all{};

    std::byte* data() { return reinterpret_cast<std::byte*>(this + 1); }
};

struct SourceQueues {
    MatchQueue<Request, &Request::hook> posted;
    MatchQueue<UnexpectedMessage, &UnexpectedMessage::in_source> unexpected;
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

    void keep(SourceQueues& source, UnexpectedMessage& message) {
        message.age = count_++;
        source.unexpected.push_back(message);
        all_unexpected_.push_back(message);
    }

    UnexpectedMessage* find_message(SourceQueues* source, const Envelope& pattern) {
        return source ? source->unexpected.find(pattern) : all_unexpected_.find(pattern);
    }

    /// Whether a new receive may take the source's next packet: no other receive could want that,
    /// and no earlier message of the source's is waiting.
    bool is_clear_for(const SourceQueues& source) const {
        return source.posted.list().empty() && source.unexpected.list().empty() &&
               any_source_.list().empty();
    }

    /// How many of the source's messages with the envelope of this posted receive will match older
    /// ones. It is unknown if a wildcard could take one, or if there are many.
    std::optional<uint32_t> count_ahead_of(const SourceQueues& source,
                                           const Request& receive) const {
        constexpr unsigned most_looked_at = 64;
        if (!any_source_.list().empty()) {
            return std::nullopt;
        }
        uint32_t ahead = 0;
        const Request* each = source.posted.list().first();
        for (unsigned count = 0; count < most_looked_at; count++) {
            if (each->envelope.context == receive.envelope.context) {
                if (each->envelope.tag == MPI_ANY_TAG) {
                    break;
                }
                if (each == &receive) {
                    return ahead;
                }
                ahead += each->envelope.tag == receive.envelope.tag ? 1 : 0;
            }
            each = source.posted.list().after(*each);
        }
        return std::nullopt;
    }

    /// These two walk their lists.
    size_t count_unexpected() const { return all_unexpected_.list().count(); }
    size_t count_posted(const SourceQueues* source) const {
        return (source ? source->posted : any_source_).list().count();
    }
    UnexpectedMessage* oldest_message() const { return all_unexpected_.list().first(); }

    void remove(SourceQueues& source, UnexpectedMessage& message) {
        source.unexpected.remove(message);
        all_unexpected_.remove(message);
    }

  private:
    MatchQueue<Request, &Request::hook> any_source_;
    MatchQueue<UnexpectedMessage, &UnexpectedMessage::in_all> all_unexpected_;
    uint64_t count_ = 0;
};

} // namespace barempi::mpi

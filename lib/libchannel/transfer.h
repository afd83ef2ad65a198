// What a rank tells its proxy to have long messages moved from buffer to buffer, as a card with
// RDMA would move them. Only a receiver names memory that is written.
//
//   sender:     offer ->                                   <- done
//   proxies:    offer, first bytes ->   <- pull   data ->  <- done
//   receiver:   (expect ->)   <- offer   read ->   <- done
//
// Programs are linked against this: raise channel::layout_version with any change to it.
#pragma once

#include "libbase/bytes.h"

namespace barempi::channel {

/// Every packet between ranks starts with this. The proxy looks at it only for an Expectation.
struct PacketStart {
    /// The context, plus 0 for a whole message, 1 for an Offer of one, or more for anything else.
    uint64_t context_and_kind;
    int32_t source;
    int32_t tag;
};

/// Stands for a message whose sender keeps the data until a receive has matched it.
struct Offer {
    uint64_t size;
    uint64_t address;
    uint64_t send; ///< What the sender's `done` will hold.
    /// The sender uses none twice. It is 0 unless the proxies are to move the data.
    uint64_t number = 0;
    /// A one-sided get reads an offer that the origin has made up. It then has the window from
    /// whose base `address` counts, and no `send`. Its number has the bit `of_get`.
    uint64_t window = 0;

    static constexpr uint64_t of_get = uint64_t{1} << 63;
};

/// A receiver answers each offer that has a number with one of these.
struct Read {
    Offer offer;
    uint64_t address = 0;
    uint64_t size = 0;    ///< It is less than the offer's if the receive truncates the message.
    uint64_t receive = 0; ///< What the receiver's `done` will hold, or 0 to decline the offer.
};

/// Tells which message a posted receive will match. If that is an offer, the proxy can then move
/// its data before the rank has seen it. It is only a hint: the rank matches and reads as ever.
struct Expectation {
    uint64_t context;
    int32_t tag;
    /// It is the first of the sender's messages with that context and tag, once `skipped` of them
    /// have come after the first `records_taken` records of the rank's ring.
    uint32_t skipped;
    uint64_t records_taken;
    uint64_t address;
    uint64_t capacity;
    uint64_t receive;
};

} // namespace barempi::channel

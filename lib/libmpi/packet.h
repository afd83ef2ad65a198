// What one rank's libmpi says to another's. Each packet is one record of a MemoryChannel. Programs
// are linked against this: raise channel::layout_version with any change to it.
//
//   A short message:             eager ->
//   A long one, on a node:       offer ->   (the receiver copies it)   <- done
//   A long one, between nodes:   offer ->   <- accept   data... ->
#pragma once

#include "libmpi/matching.h"

namespace barempi::mpi {

enum class PacketKind : uint32_t {
    eager,     ///< The message follows.
    offer,     ///< An Offer follows.
    done,      ///< Control: `request` is complete.
    accept,    ///< Control: stream `size` bytes of `request` to `receiver`.
    data,      ///< The receiver's request follows, then the next piece.
    cancel,    ///< Control: withdraw the offer of `request`, unless it has matched.
    cancelled, ///< Control: that has been done.
    ask,       ///< Control: the promise does not cover the next message, which costs `size`.
    credit,    ///< A Credit.
    parcel,    ///< For one-sided communication: one_sided/orders.h.
};

struct PacketHeader {
    PacketKind kind;
    Envelope envelope;
};

struct Control {
    PacketHeader header;
    uint64_t request = 0;
    uint64_t receiver = 0;
    uint64_t size = 0;
};

/// What a receiver allows its sender. It goes ahead of all else, and outside of the window.
struct Credit {
    PacketHeader header{PacketKind::credit, {}};
    uint64_t window = 0;  ///< So many more bytes may be on their way through the proxies,
    uint64_t promise = 0; ///< and so many more of short messages: message_store.h.
    uint64_t refused = 0; ///< What was asked for, if there is no memory for it.
    bool answers_ask = false;
    bool throttles = false; ///< Too much is unmatched here, so send only offers.
};

} // namespace barempi::mpi

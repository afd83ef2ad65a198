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
    throttle,  ///< Control: too much is unmatched here, so send only offers.
    resume,    ///< Control: that has passed.
    cancel,    ///< Control: withdraw the offer of `request`, unless it has matched.
    cancelled, ///< Control: that has been done.
    credit,    ///< Control: `size` more bytes may be on their way between the nodes.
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

} // namespace barempi::mpi

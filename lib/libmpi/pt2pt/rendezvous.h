// The rendezvous protocol, for long and for synchronous messages. The sender keeps the data until a
// receive has matched its RTS (ready to send).
//
//   If the receiver can read the sender's memory:   RTS ->   (it copies the data once)   <- FIN
//   If the sender can also write the receiver's:     RTS ->   <- help   (both copy)       <- FIN
//   If the proxies can (libchannel/transfer.h):     RTS ->   (they move it, and tell both ranks)
//   Otherwise:                                      RTS ->   <- CTS (clear to send)   data... ->
//   To cancel a send that has not matched:          RTS ->   cancel ->   <- cancelled
#pragma once

#include "libmpi/pt2pt/packet_writer.h"

namespace barempi::mpi::rendezvous {

// The sender's side. The first two take the first send in its peer's queue, and return false if
// there is no room.

bool try_send_rts(PacketWriter& writer, Request& send);
/// Writes the next piece of a send that has had its CTS.
bool try_send_data(PacketWriter& writer, Request& send);
void take_cts(PacketWriter& writer, Peer& from, const Control& cts);
void take_help(Transport& transport, Peer& from, const Control& help);
/// Takes a FIN, or the confirmation that a send has been cancelled.
void take_fin(Peer& from, const Control& fin);
/// For a send whose RTS has gone out. It completes in any case, but may have matched already.
void cancel(PacketWriter& writer, Request& send);
/// For a peer that has finalized, once all its packets have been taken.
void abandon_cancellations(Peer& peer);

// The receiver's side.

/// For a receive that has matched the RTS.
void answer_rts(PacketWriter& writer, Peer& from, const ReadyToSend& rts, Request& receive);
void take_data(Bytes payload);
/// For an RTS that will get no answer.
void decline(PacketWriter& writer, Peer& from, const ReadyToSend& rts);

/// Call it before the proxy gets a buffer. One that is plainly bad then faults in the rank, whose
/// report has a backtrace.
void touch_ends(Bytes buffer);
/// For either side, when the proxies have moved the data of the request at that address.
void take_done(Peer& other, uint64_t request);

} // namespace barempi::mpi::rendezvous

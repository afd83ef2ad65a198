// Works off each peer's queues of what is to be sent, and chooses the protocol of each message.
//
// What finds no room stays queued, and every wait goes on taking packets. So two ranks with full
// rings to each other cannot block.
#pragma once

#include "libmpi/pt2pt/active_messages.h"
#include "libmpi/pt2pt/flow_control.h"

namespace barempi::mpi {

class Sender {
  public:
    Sender(PacketWriter& writer, FlowControl& flow_control, ActiveMessages& active_messages)
        : writer_(writer), flow_control_(flow_control), active_messages_(active_messages) {}

    void start(Request& send) noexcept;
    /// Unless it has matched, the send becomes complete and cancelled.
    void cancel(Request& send) noexcept;
    /// Gives each blocked peer a turn. Returns whether anything was written.
    bool serve_blocked_peers() noexcept;
    /// Whether all that other ranks wait for is in the transport.
    bool is_flushed() const;

  private:
    bool write_waiting(Peer& to);
    bool write_sends(Peer& to);

    PacketWriter& writer_;
    FlowControl& flow_control_;
    ActiveMessages& active_messages_;
};

} // namespace barempi::mpi

// The node's side of an update or a reboot (libwire/maintenance.h). It does no I/O of its own.
#pragma once

#include "libbase/time.h"
#include "libwire/maintenance.h"
#include "libwire/sodium.h"

#include <functional>
#include <vector>

namespace barempi::proxy {

class Maintainer {
  public:
    using Verdict = wire::maintenance::Verdict;
    /// Makes a release the one that the next restart starts, and then returns `restarting`.
    using Stage = std::function<Verdict(Bytes kernel, Bytes archive)>;

    struct Restart {
        Nanoseconds time;
        bool is_update;
    };

    /// `facts` has the board, the release, the cores and the flags.
    Maintainer(const wire::Key& key, wire::maintenance::Reply facts, Stage stage);

    void receive(UdpAddress from, Bytes datagram, bool is_busy, DatagramSender& network,
                 Nanoseconds now);
    /// Gives up a release that is not needed any more. Returns when to call again.
    Nanoseconds step(bool is_busy, Nanoseconds now);
    /// Once there is one, the node must take no job. The delay lets the host have its reply.
    const std::optional<Restart>& restart() const { return restart_; }

  private:
    struct Transfer {
        wire::maintenance::Request head;
        std::vector<std::byte> bytes{};
        crypto_generichash_blake2b_state hash{};
        Nanoseconds expiry = 0;

        bool is_named_by(const wire::maintenance::Request& request) const;
        uint64_t size() const { return uint64_t{head.kernel_size} + head.archive_size; }
    };

    Verdict judge(const wire::maintenance::Request& request, Bytes data, bool is_busy,
                  Nanoseconds now);
    Verdict take_piece(const wire::maintenance::Request& request, Bytes data, Nanoseconds now);
    Verdict commit();
    void start_over();

    std::optional<Transfer> transfer_;
    wire::Key key_;
    wire::maintenance::Reply facts_;
    Stage stage_;
    std::optional<Restart> restart_;
};

} // namespace barempi::proxy

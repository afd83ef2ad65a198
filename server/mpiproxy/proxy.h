// The proxy: one event loop that never waits for a rank or a peer. It does no I/O of its own, so
// the same code runs on a node, on Linux and in the simulator. Its user loops:
//
//   receive(...) each datagram;  deadline = step(now);
//   sleep until a datagram, an ending, bell() or the deadline.
#pragma once

#include "libwire/handshake.h"
#include "server/mpiproxy/claim_queue.h"
#include "server/mpiproxy/classic_job.h"
#include "server/mpiproxy/environment.h"
#include "server/mpiproxy/job.h"

namespace barempi::proxy {

class Proxy {
  public:
    Proxy(Settings settings, core::CoreClient& core, DatagramSender& network);

    void receive(UdpAddress from, Bytes datagram, Nanoseconds now);
    /// Returns when to call again at the latest.
    Nanoseconds step(Nanoseconds now);

    /// Returns the doorbell that ranks ring to wake the proxy, or null while there is no job.
    channel::Doorbell* bell() const;
    /// The job has just exchanged packets with another node, so more are likely to come.
    bool expects_peer(Nanoseconds now) const {
        return job_ && now < job_->last_peer_traffic() + node_.settings.busy_poll;
    }
    /// A job of the key's holders has the node, or waits for it.
    bool is_claimed() const { return job_ || !claims_.is_empty(); }
    void set_link_speed(uint32_t megabits) { node_.settings.megabits = megabits; }
    bool is_idle() const { return clients_.empty() && !classic_; }

  private:
    struct Client {
        wire::Session session;
        /// The client is dropped once it has acknowledged all that it was sent.
        bool leaving = false;
        InheritedEnvironment environment{};
    };

    void receive_keyed(UdpAddress from, Bytes datagram, Nanoseconds now);
    void receive_classic(UdpAddress from, Bytes datagram);
    void admit(wire::Session session);
    wire::Welcome welcome();
    void take(Client& client, wire::ToNode message, Nanoseconds now);
    void exec(Client& client, wire::Exec request, Nanoseconds now);
    void claim(Client& client, wire::Claim request);
    bool holds_job(const Client& client) const {
        return job_ && &job_->session() == &client.session;
    }
    void replace_job(const wire::Owner& successor);
    void end_job(const std::string& how);
    bool is_gone(const Client& client, Nanoseconds now) const;
    template <typename Work> void work_for(wire::Session& session, Work work);

    Node node_;
    wire::Responder responder_;
    std::list<Client> clients_; // The oldest first.
    ClaimQueue claims_;
    std::unique_ptr<Job> job_;
    std::unique_ptr<ClassicJob> classic_;
};

} // namespace barempi::proxy

// A job that mpirun started: fetching its programs, loading its ranks, and then carrying their
// messages, output and input. Every function may throw JobFailure.
#pragma once

#include "libwire/session.h"
#include "server/mpiproxy/crew.h"
#include "server/mpiproxy/peers.h"
#include "server/mpiproxy/placement.h"

namespace barempi::proxy {

inline void tell(wire::Session& session, const wire::ToHost& message) {
    session.link().send(wire::encode(message));
}

class Job {
  public:
    Job(Node& node, wire::Session& session, wire::Exec exec, Nanoseconds now);

    const wire::Owner& owner() const { return exec_.owner; }
    wire::Session& session() const { return session_; }
    Nanoseconds link_timeout() const { return exec_.link_timeout; }
    channel::Doorbell& bell() const { return crew_.bell(); }

    void take(const wire::ImageData& message);
    void take(const wire::Start& message);
    void take(const wire::Send& message);
    void take(const wire::Recv& message);
    void receive_from_peer(Bytes datagram, Nanoseconds now);

    /// Does a bounded amount of work, and returns when to call again.
    Nanoseconds step(Nanoseconds now);
    /// Sends what the ranks have written, whether mpirun has asked for it or not.
    void flush_output();

  private:
    enum class State { loading, ready, running };

    bool load_next();
    bool fetch(uint16_t index);
    void add_to_image(Bytes piece);
    bool serve(Rank& rank, Nanoseconds now);
    bool drain_output(Rank& rank);
    void serve_input(Rank& rank);

    Node& node_;
    wire::Session& session_;
    wire::Exec exec_;
    Placement placement_;
    Peers peers_;
    std::vector<Image> images_; // By program.
    Crew crew_;
    State state_ = State::loading;

    struct Fetch {
        uint16_t program;
        wire::ContentHash hash;
        ImageBuilder builder;
        Bytes frame; ///< What is left of it, if it is in the node's image.
    };
    std::optional<Fetch> fetch_;

    std::bitset<channel::max_slots> reported_;
    int64_t output_credit_ = 0;
    bool more_to_do_ = false;
    std::vector<std::byte> input_;
    size_t input_read_ = 0;
    bool input_asked_ = false;
};

} // namespace barempi::proxy

// Asks some nodes, all at once, what they are. It leaves their jobs alone.
#pragma once

#include "host/common/node_link.h"
#include "libposix/udp_socket.h"

namespace barempi::host {

/// Where to listen for these nodes: on loopback alone unless one is elsewhere.
UdpAddress own_address_for(const std::vector<NodeTarget>& targets);

class Survey {
  public:
    struct Answer {
        NodeLink node;
        std::optional<wire::Welcome> facts{};
        std::string trouble{}; ///< Why there are no facts, in words that follow the node's name.
        std::string log{};
        bool is_final = false;
    };

    enum class Depth { facts, log };

    explicit Survey(const std::vector<NodeTarget>& targets, Depth depth = Depth::facts);
    /// Runs a whole survey and blocks until it is over, for a caller with nothing else to do.
    static std::vector<Answer> take(const std::vector<NodeTarget>& targets,
                                    Depth depth = Depth::facts);

    /// Takes what has arrived and sends what is due. Returns when to call again, unless
    /// `descriptor` becomes readable first.
    Nanoseconds step();
    int descriptor() const { return socket_.descriptor(); }
    bool is_done() const { return std::ranges::all_of(answers_, &Answer::is_final); }
    const std::vector<Answer>& answers() const { return answers_; }

  private:
    void read_messages(Answer& answer);

    Depth depth_;
    posix::UdpSocket socket_;
    std::vector<Answer> answers_;
};

} // namespace barempi::host

// A job whose rank 0 is a FreeNOS host program. Its ranks start one by one, and between each of
// them and rank 0 run two streams of elements, with neither tags nor message bounds.
#pragma once

#include "server/mpiproxy/classic_protocol.h"
#include "server/mpiproxy/image_libraries.h"
#include "server/mpiproxy/local_ranks.h"

namespace barempi::proxy {

class ClassicJob {
  public:
    /// Throws JobFailure. Nothing else here throws.
    ClassicJob(Node& node, UdpAddress client);

    UdpAddress client() const { return client_; }
    channel::Doorbell& bell() const { return ranks_.bell(); }

    /// Whether an `exec` belongs to this job, and not to a new one that replaces it.
    bool is_continued_by(UdpAddress from, const classic::Packet& exec) const;
    void take(const classic::Packet& request);
    /// Returns when to call again.
    Nanoseconds step(Nanoseconds now);
    bool is_over() const;

  private:
    struct Member {
        Rank& rank;
        std::deque<std::byte> to_host{};
        /// The client's pending Recv. Its count is the number of elements that are still to be
        /// sent.
        std::optional<classic::Header> recv{};
        bool drained = false; ///< The rank has ended, and all that it sent has reached `to_host`.
        bool failed = false;  ///< Data was lost, so no more can be trusted.
        bool terminated = false;
    };

    /// A request that waits until a rank has been loaded.
    struct Queued {
        classic::Header header;
        std::vector<std::byte> payload;
    };

    void take_queued();
    bool exec(const classic::Header& header);
    bool start(const classic::Header& header);
    Rank* load(const classic::Header& header);
    Image fetch(const std::string& name);
    void pass_on(const classic::Packet& request);
    void send(Member& member, const classic::Packet& request);
    void terminate(Member& member, const classic::Header& header);
    bool serve(Member& member);
    bool answer_recv(Member& member);

    Node& node_;
    UdpAddress client_;
    LocalRanks ranks_;
    ImageLibraries libraries_{node_};
    std::map<uint16_t, Member> members_; // By core, as the client knows them.
    std::deque<Queued> queue_;           // The oldest first.
    // Decompresses the program that the oldest `exec` names.
    std::optional<ImageBuilder> builder_;
    Rank* loading_ = nullptr; // The rank that the oldest `exec` is starting.
    std::string command_;
    uint16_t world_size_ = 0;
    Nanoseconds next_burst_ = 0;
};

} // namespace barempi::proxy

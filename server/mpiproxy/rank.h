// One rank as the proxy sees it: a process, and the proxy's ends of its channels. The rank can
// write anything into those, so each record is checked, and what matters is copied out first.
#pragma once

#include "server/mpiproxy/failure.h"
#include "server/mpiproxy/segments.h"

#include <deque>
#include <functional>
#include <set>

namespace barempi::proxy {

struct RankPlan {
    uint32_t process;
    uint32_t world_size;
    channel::Cores cores;
    const wire::Program& program;
    Image image; ///< Null for a file on the host.
    channel::World world{};
};

/// What is the same for all ranks of a job on this node.
struct JobPlan {
    uint64_t stack_size;
    size_t peer_ring_size;
    Nanoseconds boot_time;
    bool classic;
    uint32_t node = 0;
    std::string node_name{}; ///< Empty for the node's own.
};

class Rank {
  public:
    /// Loads the process. Throws JobFailure, as does `populate`.
    Rank(Node& node, const core::SharedMemory& board, Segments& segments, unsigned slot,
         const JobPlan& job, const RankPlan& plan);
    Rank(const Rank&) = delete;
    Rank& operator=(const Rank&) = delete;
    ~Rank();

    /// Gives the process a slice of its memory. Returns whether it now has all, and can start.
    bool populate();

    unsigned slot() const { return slot_; }
    uint32_t number() const { return report_.rank; }
    const wire::LoadedRank& loaded() const { return loaded_; }
    bool is_spawned() const { return block().facts.world.parent != channel::ProcessId::none; }

    void introduce(const Rank& neighbour);
    /// Asks the rank to let go of a neighbour that has ended. Until it has, it `knows` that slot.
    void announce_departure(unsigned slot);
    bool knows(unsigned slot) const;
    void forget(unsigned slot);

    /// Gets each whole request to mpirun. It returns false if that has to wait.
    using CallHost = std::function<bool(uint32_t caller, Bytes request)>;
    /// Answers a request to mpirun, or one for a segment.
    void give_reply(uint32_t caller, Bytes data);

    /// Passes the rank's MPI records to `take(routing, payload)` for as long as it returns true.
    /// Returns whether none is left.
    template <typename Take> bool drain_mpi(Take take, const CallHost& call_host = {}) {
        return drain<channel::Routing>(mpi_.in, mpi_has_news_, [&](auto routing, Bytes payload) {
            return routing.process == channel::ProcessId::launcher
                       ? take_libmpi_request(payload, call_host)
                       : take(routing, payload);
        });
    }

    /// Likewise with `write(is_error, bytes)` for its output. Other requests are dealt with here.
    template <typename Write> bool drain_system(Write write, const CallHost& call_host = {}) {
        return drain<channel::SystemRequest>(
            system_.in, system_has_news_, [&](const auto& request, Bytes payload) {
                if (request.kind == channel::SystemRequest::Kind::write) {
                    return write(request.number == 2, payload);
                }
                return take_request(request, payload, call_host);
            });
    }

    /// Gives the rank an MPI record, now or when its ring has room.
    void deliver(channel::Routing routing, Bytes payload);
    /// Moves on what `deliver` had to keep.
    void flush();
    size_t undelivered() const { return undelivered_; }

    /// How many bytes of standard input it is waiting for, or 0.
    size_t input_wanted() const { return input_wanted_; }
    /// Nothing means the end of the input.
    void give_input(Bytes data);

    /// For a record that libmpi or liblinux would never have written.
    JobFailure scribbled() const;

    /// All that it has sent is in its rings, and it takes nothing more.
    bool has_finalized() const;
    /// If it sleeps with a message that it had no memory for, and memory has changed, wakes it.
    void nudge(uint64_t free_memory);

    const channel::RankState& state() const { return block().state; }
    /// Call it about once a second: `view` then knows whether the rank is polling in vain.
    void sample_polls();
    wire::RankView view() const;

    void set_ending(const sys::Ending& ending);
    bool has_ended() const { return report_.ending.cause != sys::Cause::running; }
    const wire::RankEnded& report() const { return report_; }

    bool is_reported = false;
    bool was_held_up = false;              ///< One of its rings had a record, and got no turn.
    std::set<channel::ProcessId> watchers; ///< They wait to hear that it has finalized.

  private:
    /// A rank that never stops writing gets at most one lap of its ring in a turn.
    template <typename Header, typename Take>
    bool drain(channel::Consumer& from, bool& has_news, Take take) {
        for (size_t count = 0; count < channel::Half::mpi_size / cache_line; count++) {
            const Bytes record = from.peek();
            if (record.empty() && !from.corrupt()) {
                return true;
            }
            Bytes payload = record;
            const auto header = barempi::take<Header>(payload);
            if (!header) {
                throw scribbled();
            }
            if (!take(*header, payload)) {
                was_held_up |= count == 0;
                break;
            }
            if (from.pop(record)) {
                has_news = true;
                announce_news();
            }
        }
        return false;
    }

    channel::Block& block() const { return block_.as<channel::Block>(); }
    bool take_request(const channel::SystemRequest& request, Bytes payload,
                      const CallHost& call_host);
    bool take_libmpi_request(Bytes record, const CallHost& call_host);
    bool take_host_call(const channel::SystemRequest& request, Bytes part,
                        const CallHost& call_host);
    void take_segment_request(const channel::SystemRequest& request, Bytes payload);
    void reply(uint32_t caller, Bytes data);
    void announce_news();

    Node& node_;
    channel::Board& board_;
    Segments& segments_;
    unsigned slot_;
    Image image_;
    core::SharedMemory block_;
    channel::Endpoint mpi_;
    channel::Endpoint system_;
    wire::LoadedRank loaded_;
    wire::RankEnded report_;
    std::deque<std::vector<std::byte>> waiting_;
    size_t undelivered_ = 0;
    std::deque<std::vector<std::byte>> waiting_replies_;
    std::map<uint32_t, std::vector<std::byte>> unfinished_calls_; // By caller.
    size_t open_calls_ = 0;
    bool mpi_has_news_ = false; // Since the rank was last told.
    bool system_has_news_ = false;
    uint32_t input_caller_ = 0;
    size_t input_wanted_ = 0;
    std::optional<uint64_t> free_memory_at_nudge_;

    struct PollSample {
        uint32_t polls = 0;
        uint32_t packets = 0;
    };
    std::array<PollSample, 2> poll_samples_{}; // The older first.
};

} // namespace barempi::proxy

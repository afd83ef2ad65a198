// One rank as the proxy sees it: a process, and the proxy's ends of its channels. The rank can
// write anything into those, so each record is checked, and what matters is copied out first.
#pragma once

#include "libchannel/host_call.h"
#include "server/mpiproxy/expectations.h"
#include "server/mpiproxy/exposed_windows.h"
#include "server/mpiproxy/failure.h"
#include "server/mpiproxy/rank_spaces.h"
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
    Image image; ///< It is null for a native rank, which runs a file on the host.
    formats::World world{};
    bool has_input = false;
    std::span<const uint8_t> node_of_rank{}; ///< In its world. If it is empty, all are on node 0.
};

/// What is the same for all ranks of a job on this node.
struct JobPlan {
    uint64_t stack_size;
    size_t peer_ring_size;
    Nanoseconds boot_time;
    bool classic;
    uint32_t node = 0;
    /// The ranks' processor name. If it is empty, they get the node's own.
    std::string node_name{};
    bool overcommits = false;
    formats::ProcessId debugged = formats::ProcessId::none;
    bool halts_crashes = false;
    /// How many packets the links to other nodes have had to send again.
    std::function<uint64_t()> count_resent = [] { return 0; };
};

class Rank {
  public:
    /// Loads the process. Throws JobFailure, as does `populate`.
    Rank(Node& node, const core::SharedMemory& doorbells, Segments& segments, unsigned slot,
         const JobPlan& job, const RankPlan& plan);
    Rank(const Rank&) = delete;
    Rank& operator=(const Rank&) = delete;
    ~Rank();

    /// Gives the process a slice of its memory. Returns whether it now has all, and can start.
    bool populate();

    unsigned slot() const { return slot_; }
    uint32_t number() const { return report_.rank; }
    const wire::LoadedRank& loaded() const { return loaded_; }
    bool is_spawned() const { return block().facts.world.parent != formats::ProcessId::none; }

    void introduce(const Rank& neighbour);
    /// Asks the rank to stop reading the rings of a neighbour that has ended. Until it has
    /// confirmed that, it `knows` that slot.
    void announce_departure(unsigned slot);
    bool knows(unsigned slot) const;
    void forget(unsigned slot);

    /// Sends a complete host call to mpirun, or returns false if the call has to wait.
    using CallHost = std::function<bool(uint32_t caller, Bytes request)>;
    /// Answers a request to mpirun, or one for a segment.
    void give_reply(uint32_t caller, Bytes data);

    /// Passes the rank's MPI records to `take(routing, payload)` for as long as it returns true.
    /// Returns whether none is left.
    template <typename Take> bool drain_mpi(Take take, const CallHost& call_host = {}) {
        return drain<channel::Routing>(mpi_.in, mpi_has_news_, [&](auto routing, Bytes payload) {
            return routing.process == formats::ProcessId::launcher
                       ? take_libmpi_request(payload, call_host)
                       : take(routing, payload);
        });
    }

    /// Passes the rank's output to `write(is_error, bytes)` in the same way, and deals with its
    /// other system requests itself.
    template <typename Write> bool drain_system(Write write, const CallHost& call_host = {}) {
        return drain<channel::SystemRequest>(
            system_.in, system_has_news_, [&](const auto& request, Bytes payload) {
                if (request.kind == channel::SystemRequest::Kind::write) {
                    return write(request.number == 2, payload);
                }
                return take_request(request, payload, call_host);
            });
    }

    RankSpaces& spaces() { return spaces_; }
    bool catches(int signal) const { return node_.core.catches(slot_, state(), signal); }
    void signal(int number) { node_.core.signal(slot_, block().state, number); }

    /// Gives the rank an MPI record, now or when its ring has room. For an offer that the rank
    /// expects, it returns the read to start, and does not wake the rank.
    std::optional<channel::Read> deliver(channel::Routing routing, Bytes payload);
    /// Makes the next `flush` wake the rank.
    void note_news() { mpi_has_news_ = true; }
    enum class Use : uint8_t { message, window };
    /// These two copy from and to the rank's own memory. They throw JobFailure if it has none
    /// there.
    void read(uint64_t address, MutableBytes out, Use use = Use::message) const;
    void write(uint64_t address, Bytes data, Use use = Use::message) const;
    channel::UpdateLock& update_lock() const { return doorbells_.updates[slot_]; }
    /// Moves the records and replies that had to wait into the rank's rings, as far as they fit.
    void flush();
    size_t undelivered() const { return undelivered_; }

    /// How many bytes of standard input it is waiting for, or 0.
    size_t input_wanted() const { return input_wanted_; }
    /// Answers the rank's read of standard input. No bytes mean the end of the input.
    void give_input(Bytes data);

    /// Returns the failure to throw for a record that libmpi or liblinux would never have written.
    JobFailure corrupt_channel() const;

    /// Once this is true, all that the rank has sent is in its rings, and it receives nothing more.
    bool has_finalized() const;
    /// Wakes a rank that sleeps with a message that it had no memory for, if the node's free memory
    /// has changed since.
    void wake_if_memory_changed(uint64_t free_memory);

    const channel::RankState& state() const { return block().state; }
    channel::Halting& halting() { return block().state.halting; }
    formats::debug::Mode debug_mode() const { return block().facts.debug_mode; }
    /// Call it about once a second: `view` then knows whether the rank is polling in vain.
    void sample_polls();
    wire::RankView view() const;
    std::vector<formats::ThreadView> threads() const { return spaces_.threads(); }

    void set_ending(const sys::Ending& ending);
    bool has_ended() const { return report_.ending.cause != sys::Cause::running; }
    const wire::RankEnded& report() const { return report_; }

    Expectations expectations;
    ExposedWindows windows;
    bool is_reported = false;
    Nanoseconds ended_at = never;
    uint32_t halts_told = 0;
    bool was_held_up = false; ///< In its last turn, the first record of a ring had to wait.
    std::set<formats::ProcessId> watchers; ///< The processes to tell when this one has finalized.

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
                throw corrupt_channel();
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
    void take_exposure(const channel::SystemRequest& request, Bytes payload);
    void reply(uint32_t caller, Bytes data);
    void announce_news();
    JobFailure bad_buffer(uint64_t address, Use use, const char* verb) const;

    Node& node_;
    channel::DoorbellPage& doorbells_;
    Segments& segments_;
    const JobPlan& job_;
    unsigned slot_;
    Image image_;
    RankSpaces spaces_;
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
    bool mpi_has_news_ = false; // Its ring has changed since the rank was last woken.
    bool system_has_news_ = false;
    uint32_t input_caller_ = 0;
    size_t input_wanted_ = 0;
    std::optional<uint64_t> free_memory_at_check_;

    struct PollSample {
        uint32_t polls = 0;
        uint32_t packets = 0;
    };
    std::array<PollSample, 2> poll_samples_{}; // The older first.
};

} // namespace barempi::proxy

// One rank as the proxy sees it: a process, and the proxy's ends of its channels. The rank can
// write anything into those, so each record is checked, and what matters is copied out first.
#pragma once

#include "server/mpiproxy/failure.h"
#include "server/mpiproxy/node.h"

#include <deque>

namespace barempi::proxy {

struct RankPlan {
    uint32_t rank;
    uint32_t world_size;
    channel::Cores cores;
    const wire::Program& program;
    Image image; ///< Null for a file on the host.
};

/// What is the same for all ranks of a job on this node.
struct JobPlan {
    uint64_t stack_size;
    size_t peer_ring_size;
    Nanoseconds boot_time;
    bool classic;
};

class Rank {
  public:
    /// Loads the process. Throws JobFailure.
    Rank(Node& node, const core::SharedMemory& board, unsigned slot, const JobPlan& job,
         const RankPlan& plan);
    Rank(const Rank&) = delete;
    Rank& operator=(const Rank&) = delete;
    ~Rank();

    unsigned slot() const { return slot_; }
    uint32_t number() const { return report_.rank; }
    const wire::LoadedRank& loaded() const { return loaded_; }
    void introduce(const Rank& neighbour);

    /// Passes the rank's MPI records to `take(process, payload)` for as long as it returns true.
    /// Returns whether none is left.
    template <typename Take> bool drain_mpi(Take take) {
        return drain<channel::Routing>(
            mpi_.in, board_.mpi[slot_],
            [&](auto routing, Bytes payload) { return take(routing.process, payload); });
    }

    /// Likewise with `write(is_error, bytes)` for its output. Other requests are dealt with here.
    template <typename Write> bool drain_system(Write write) {
        return drain<channel::SystemRequest>(
            system_.in, board_.system[slot_], [&](const auto& request, Bytes payload) {
                if (request.kind == channel::SystemRequest::Kind::write) {
                    return write(request.number == 2, payload);
                }
                take_request(request, payload);
                return true;
            });
    }

    /// Gives the rank an MPI record, now or when its ring has room.
    void deliver(channel::ProcessId from, Bytes payload);
    /// Moves on what `deliver` had to keep.
    void flush();
    size_t undelivered() const { return undelivered_; }

    /// How many bytes of standard input it is waiting for, or 0.
    size_t input_wanted() const { return input_wanted_; }
    /// Nothing means the end of the input.
    void give_input(Bytes data);

    /// For a record that libmpi or liblinux would never have written.
    JobFailure scribbled() const;

    void set_ending(const sys::Ending& ending);
    bool has_ended() const { return report_.ending.cause != sys::Cause::running; }
    const wire::RankEnded& report() const { return report_; }

  private:
    /// A rank that never stops writing gets at most one lap of its ring in a turn.
    template <typename Header, typename Take>
    bool drain(channel::Consumer& from, channel::Doorbell& bell, Take take) {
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
                break;
            }
            if (from.pop(record)) {
                ring(bell);
            }
        }
        return false;
    }

    channel::Block& block() const { return block_.as<channel::Block>(); }
    void take_request(const channel::SystemRequest& request, Bytes payload);
    void reply(Bytes data);
    void ring(channel::Doorbell& bell);

    Node& node_;
    channel::Board& board_;
    unsigned slot_;
    Image image_;
    core::SharedMemory block_;
    channel::Endpoint mpi_;
    channel::Endpoint system_;
    wire::LoadedRank loaded_;
    wire::RankEnded report_;
    std::deque<std::vector<std::byte>> waiting_;
    size_t undelivered_ = 0;
    bool delivered_ = false; // Since the doorbell was last rung.
    uint32_t asking_thread_ = 0;
    size_t input_wanted_ = 0;
};

} // namespace barempi::proxy

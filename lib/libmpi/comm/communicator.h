// A communicator: its context, which process each of its ranks is, and which of them share a node.
// Unless its group is irregular, its memory does not grow with its ranks.
#pragma once

#include "libmpi/base/attributes.h"
#include "libmpi/base/rank_cache.h"
#include "libmpi/comm/node_map.h"
#include "libmpi/comm/process_map.h"
#include "libmpi/comm/topology.h"
#include "libmpi/pt2pt/engine.h"

#include <string>

namespace barempi::mpi {

/// The group of a communicator that this process is in.
struct LocalGroup {
    ProcessMap processes;
    NodeMap nodes;
    int rank;
};

class Communicator : public std::enable_shared_from_this<Communicator> {
  public:
    /// Without `remote` processes it is an intracommunicator.
    Communicator(Engine& engine, ContextId own_context, LocalGroup local, ProcessMap remote = {});

    Engine& engine() const { return engine_; }
    int rank() const { return local_.rank; }
    int size() const { return local_.processes.size(); }
    const LocalGroup& local() const { return local_; }
    const NodeMap& nodes() const { return local_.nodes; }
    /// Empty in an intracommunicator.
    const ProcessMap& remote() const { return remote_; }
    bool is_inter() const { return remote_.size() > 0; }
    /// The ranks that a message can go to: in an intercommunicator, those of the other group.
    const ProcessMap& partners() const { return is_inter() ? remote_ : local_.processes; }
    int partner_count() const { return partners().size(); }
    bool has_partner(int rank) const { return rank >= 0 && rank < partner_count(); }
    Group local_group() const { return local_.processes.group(); }
    Group partner_group() const { return partners().group(); }

    /// Connects to it if need be. In a classic job, that throws for a rank that is not on this
    /// node.
    Peer& partner(int rank) {
        Peer* known = partner_if_known(rank);
        return known ? *known : recent_partners_.add(rank, connect(partners()[rank]));
    }
    /// Null unless `rank` is that of a partner, and has been used of late.
    Peer* partner_if_known(int rank) const { return recent_partners_.find(rank); }
    /// The index counts the local members, and after them the remote ones.
    Peer& member(int index) { return is_inter() ? member_of_either_group(index) : partner(index); }

    /// That of MPI_Comm_idup's result is set when the call is complete.
    ContextId context;
    MPI_Comm handle = MPI_COMM_NULL;
    MPI_Session session = MPI_SESSION_NULL; ///< That which it derives from.
    MPI_Errhandler errhandler = MPI_ERRORS_ARE_FATAL;
    uint32_t collectives_begun = 0; ///< The blocking ones.
    uint32_t recorded_begun = 0;    ///< The non-blocking and persistent ones.
    bool is_classic = false;        ///< Its rank 0 is a FreeNOS host program.
    std::string name;
    Attributes attributes;
    std::shared_ptr<const Topology> topology;

  private:
    Peer& connect(ProcessId process);
    Peer& member_of_either_group(int index);

    Engine& engine_;
    LocalGroup local_;
    ProcessMap remote_;
    RankCache<Peer> recent_partners_;
};

/// The base of windows, files and sessions. Each has a communicator of its own, which holds its
/// handle, its name, its attributes and its error handler.
struct CommunicatorOwner {
    std::shared_ptr<Communicator> communicator;
};

/// No two kinds of object have the same handle, so any can stand where a communicator's does.
inline MPI_Comm as_comm(const void* handle) {
    return reinterpret_cast<MPI_Comm>(address_of(handle));
}

} // namespace barempi::mpi

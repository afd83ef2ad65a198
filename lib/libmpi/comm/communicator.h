// A communicator: which process each of its ranks is, and in which context that process listens.
//
// Each process picks its own context for a new communicator, and tells the others. So making one
// takes no agreement, which threads and non-blocking calls could otherwise tangle.
#pragma once

#include "libmpi/base/attributes.h"
#include "libmpi/comm/group.h"
#include "libmpi/comm/topology.h"
#include "libmpi/pt2pt/engine.h"

#include <string>

namespace barempi::mpi {

struct Member {
    ProcessId process;
    uint32_t context;
};

class Communicator : public std::enable_shared_from_this<Communicator> {
  public:
    /// A member, with its peer once that has been needed.
    struct Contact : Member {
        Peer* peer = nullptr;
    };

    /// Without `remote` members it is an intracommunicator.
    Communicator(Engine& engine, std::span<const Member> local, int rank,
                 std::span<const Member> remote = {});

    Engine& engine() const { return engine_; }
    uint32_t context() const { return context_; }
    int rank() const { return rank_; }
    int size() const { return size_; }
    bool is_inter() const { return partners_ != contacts_.data(); }
    /// How many ranks a message can go to: in an intercommunicator, those of the other group.
    int partner_count() const { return partner_count_; }
    bool has_partner(int rank) const {
        return static_cast<unsigned>(rank) < static_cast<unsigned>(partner_count_);
    }

    /// Connects to it if need be. In a classic job, that throws for a rank that is not on this
    /// node.
    const Contact& partner(int rank) { return connected(partners_[rank]); }
    /// The same without connecting, so its peer may be null.
    const Contact& partner_as_known(int rank) const { return partners_[rank]; }
    /// The index counts the local members, and after them the remote ones.
    const Contact& contact(int index) { return connected(contacts_[index]); }
    std::span<Contact> contacts() { return contacts_; }

    Group local_group() const;
    Group partner_group() const;

    MPI_Comm handle = MPI_COMM_NULL;
    MPI_Errhandler errhandler = MPI_ERRORS_ARE_FATAL;
    uint32_t collectives_begun = 0;
    bool is_classic = false; ///< Its rank 0 is a FreeNOS host program.
    std::string name;
    Attributes attributes;
    std::shared_ptr<const Topology> topology;

  private:
    const Contact& connected(Contact& contact) {
        if (!contact.peer) [[unlikely]] {
            connect(contact);
        }
        return contact;
    }
    void connect(Contact& contact);

    Engine& engine_;
    std::vector<Contact> contacts_;
    Contact* partners_;
    uint32_t context_;
    int rank_;
    int size_;
    int partner_count_;
};

/// The base of windows and files. Each has a communicator of its own, which holds its handle, its
/// name, its attributes and its error handler.
struct CommunicatorOwner {
    std::shared_ptr<Communicator> communicator;
};

/// No two kinds of object have the same handle, so any can stand where a communicator's does.
inline MPI_Comm as_comm(const void* handle) {
    return reinterpret_cast<MPI_Comm>(address_of(handle));
}

} // namespace barempi::mpi

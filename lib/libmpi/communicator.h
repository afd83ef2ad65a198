// A communicator: which process each of its ranks is, and in which context that process listens.
//
// Each process picks its own context for a new communicator, and tells the others. So making one
// takes no agreement, which threads and non-blocking calls could otherwise tangle.
#pragma once

#include "libmpi/attributes.h"
#include "libmpi/engine.h"

#include <string>

namespace barempi::mpi {

using formats::ProcessId;
using Group = std::vector<ProcessId>;

/// A communicator has this many contexts in a row.
enum class Traffic : uint32_t { program, collective, subgroup, leaders, count };

namespace contexts {
constexpr uint32_t world = 0;
constexpr uint32_t self = 4;
constexpr uint32_t strangers = 8; ///< For two leaders who have no communicator in common yet.
constexpr uint32_t first_free = 12;
} // namespace contexts

struct Member {
    ProcessId process;
    uint32_t context;
};

struct Topology {
    int kind;
    /// This rank's neighbours, in the order of a neighbourhood collective's blocks.
    std::vector<int> sources{}, destinations{};

    std::vector<int> dims{}, periods{};                       // MPI_CART
    std::vector<int> index{}, edges{};                        // MPI_GRAPH
    std::vector<int> source_weights{}, destination_weights{}; // MPI_DIST_GRAPH
    bool is_weighted = false;
};

class Communicator : public std::enable_shared_from_this<Communicator> {
  public:
    /// A member, with the way to it once that has been needed.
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

    /// In a classic job, throws for a rank that is not on this node.
    const Contact& partner(int rank) { return met(partners_[rank]); }
    const Contact& partner_as_known(int rank) const { return partners_[rank]; }
    /// The local members, and after them the remote ones.
    const Contact& contact(int index) { return met(contacts_[index]); }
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
    const Contact& met(Contact& contact) {
        if (!contact.peer) [[unlikely]] {
            meet(contact);
        }
        return contact;
    }
    void meet(Contact& contact);

    Engine& engine_;
    std::vector<Contact> contacts_;
    Contact* partners_;
    uint32_t context_;
    int rank_;
    int size_;
    int partner_count_;
};

/// MPI_IDENT, MPI_SIMILAR or MPI_UNEQUAL.
int compare(const Group& one, const Group& other);
/// For each process of `some`, its rank in `all`, or MPI_UNDEFINED.
std::vector<int> ranks_in(const Group& some, const Group& all);

} // namespace barempi::mpi

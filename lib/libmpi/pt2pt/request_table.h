// The requests that a program holds handles of.
#pragma once

#include "libmpi/pt2pt/progress.h"

namespace barempi::mpi {

class RequestTable {
  public:
    /// In the table, a request owns its `ops`.
    struct Slot : Request {
        std::unique_ptr<RequestOps> owned_ops;

        /// Sets all fields but the ownership of `ops`.
        void assign(const Request& request) { static_cast<Request&>(*this) = request; }
        void attach(std::unique_ptr<RequestOps> made) { ops = (owned_ops = std::move(made)).get(); }
        bool is_active() const { return !ops || ops->is_active; }
    };

    using Handles = HandleTable<MPI_Request, Slot, HandleKind::request>;
    using Entry = Handles::Entry;

    explicit RequestTable(EmergencyPool& pool) : orphans_(&pool) {}

    /// Makes a request that is no plain message.
    Entry& add(std::unique_ptr<RequestOps> ops, MPI_Comm comm);
    /// Frees the request, and returns its `ops`.
    std::unique_ptr<RequestOps> remove(Entry& entry);

    /// Takes over a send or a receive that the program has freed before it was complete.
    void adopt(Entry& entry);
    /// Waits for the adopted sends, and for the adopted receives that have matched.
    void wait_for_started_orphans(Progress& progress);
    /// Returns whether all adopted requests are complete.
    bool sweep_orphans();

    /// A request that `handles.add()` gives has no `ops`, and old values in all other fields.
    Handles handles;

  private:
    std::pmr::vector<Entry*> orphans_;
    size_t next_sweep_ = 0;
};

} // namespace barempi::mpi

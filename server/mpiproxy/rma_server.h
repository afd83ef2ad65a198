// Serves the RMA operations (libmpi/rma/operation.h) on the windows of this node's ranks, which
// take no part in that.
//
// The proxy never waits. So an operation is *deferred*, with all that follow it from its origin,
// while a rank holds the update lock or there is no room for the reply.
#pragma once

#include "server/mpiproxy/transfers.h"

namespace barempi::proxy {

/// Every function may throw JobFailure.
class RmaServer {
  public:
    /// Carries replies to origins, on this node or on another.
    class Router {
      public:
        virtual bool has_room_for(formats::ProcessId process) const = 0;
        virtual void route(RecordHeader header, Bytes payload, Nanoseconds now) = 0;

      protected:
        ~Router() = default;
    };

    RmaServer(const Placement& placement, LocalRanks& ranks, Transfers& transfers, Router& router)
        : placement_(placement), ranks_(ranks), transfers_(transfers), router_(router) {}

    void take(RecordHeader header, Bytes payload, Nanoseconds now);
    /// Tries the deferred operations again, and returns when to call again.
    Nanoseconds step(Nanoseconds now);
    bool is_idle() const { return deferred_.empty(); }

  private:
    using Operation = mpi::rma::Operation;

    struct Parties {
        formats::ProcessId origin;
        formats::ProcessId target;

        auto operator<=>(const Parties&) const = default;
    };

    bool try_to_serve(Parties parties, Bytes payload, Nanoseconds now);
    bool try_to_access(Parties parties, Rank& rank, const ExposedWindows::Window& window,
                       const Operation& operation, Bytes rest, Nanoseconds now);
    void apply(const Rank& rank, uint64_t base, const mpi::rma::Action& action, Bytes in);
    void reply(Parties parties, const Operation& answer, Bytes data, Nanoseconds now);

    const Placement& placement_;
    LocalRanks& ranks_;
    Transfers& transfers_;
    Router& router_;
    std::map<Parties, std::deque<std::vector<std::byte>>> deferred_;
    Nanoseconds pause_ = 0;
    Nanoseconds retry_ = 0; // When that pause ends.

    // For the operation in hand.
    std::vector<mpi::rma::Piece> pieces_;
    std::vector<std::byte> old_, combined_, reply_;
};

} // namespace barempi::proxy

// What an origin still awaits of one target.
#pragma once

#include "libmpi/pt2pt/peer.h"
#include "libmpi/rma/operation.h"

namespace barempi::mpi::rma {

/// One call that is not complete when it returns. All that is still to come holds on to it.
class Pending {
  public:
    /// It fetches `size` bytes into `result`.
    Pending(const Buffer& result, size_t size);
    Pending(const Pending&) = delete;
    Pending& operator=(const Pending&) = delete;
    /// Fills the program's buffer, and completes `request`.
    ~Pending();

    MutableBytes bytes;
    Request* request = nullptr;
    bool was_refused = false;

  private:
    std::optional<Staging> staging_;
};

/// A long put or get, whose data the proxies move.
struct Transfer final : RequestOps {
    void on_complete(const Request& /*request*/) noexcept override { call.reset(); }

    Request request;
    std::shared_ptr<Pending> call;
};

struct Replies {
    struct Awaited {
        MutableBytes room{};
        std::shared_ptr<Pending> call{};
        size_t cost = 0; ///< Its part of `awaited_bytes`.
    };

    explicit Replies(EmergencyPool& pool) : awaited(&pool), transfers(&pool) {}

    void take(const Operation& operation, Bytes data);
    /// How many are under way, from the oldest that is not complete on.
    size_t count_transfers();

    std::pmr::list<Awaited> awaited;
    std::pmr::list<Transfer> transfers;
    size_t awaited_bytes = 0;
    size_t unconfirmed_bytes = 0; ///< Of the operations since the last that has a reply.
    uint64_t taken = 0;
    uint64_t transfers_ended = 0;
    bool was_refused = false;
};

} // namespace barempi::mpi::rma

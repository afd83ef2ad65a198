// The origin's side of one-sided communication. It works on a target's memory itself where that is
// mapped. Otherwise it sends RMA operations, and keeps track of their replies.
#pragma once

#include "libmpi/comm/communicator.h"
#include "libmpi/rma/action.h"
#include "libmpi/rma/target.h"

namespace barempi::mpi::rma {

class Origin {
  public:
    /// Collective.
    Origin(Communicator& of_window, int flavor);

    /// Throws unless the bytes from `low` to `high` after the displacement are in the target's
    /// part. Returns the displacement in bytes.
    uint64_t offset_in(const Target& target, int64_t displacement, int64_t low,
                       int64_t high) const {
        int64_t offset = 0;
        if (__builtin_mul_overflow(displacement, target.unit, &offset) ||
            !fits(offset + low, high - low, target.size)) [[unlikely]] {
            check_outside(target, displacement, low, high);
        }
        return offset;
    }

    /// Moves `size` bytes. `place` counts from the target's base. Returns what is still to come.
    std::shared_ptr<Pending> access(Target& target, const Action& action, const Buffer& place,
                                    size_t size, const Buffer& origin, const Buffer& result);
    /// The same for what fits one packet, and has no gaps.
    void access_small(Target& target, const Action& action, Piece piece, Bytes in,
                      MutableBytes old) {
        if (target.is_mapped()) [[likely]] {
            apply(action, target.base, *target.update_lock, {&piece, 1}, in, old);
        } else {
            send(target, {.kind = Operation::Kind::access, .action = action}, {&piece, 1}, in,
                 {old});
        }
        engine.progress.poll_now_and_then();
    }

    /// It waits if too much is under way to that target.
    void send(Target& target, Operation operation, Pieces pieces = {}, Bytes data = {},
              Replies::Awaited awaited = {});
    /// Makes sure that a reply is to come which confirms all that has been sent.
    void ask_confirmation(Target& target);
    void await_replies(Target& target, Request::Subject subject = Request::Subject::window);
    void await_transfers(Target& target);
    /// Waits for all targets. With `is_local`, only this rank's buffers have to be free again.
    void complete_all(bool is_local);
    /// These throw if a target has refused an access to a dynamic window.
    static void check_refusal(Target& target);
    void check_refusals();

    Peer& peer_of(const Target& target) { return communicator.partner(target.rank); }
    /// A request for a wait report to name.
    Request about(const Target& target, Request::Subject subject = Request::Subject::window);

    Communicator& communicator;
    Engine& engine;
    Targets targets;
    const bool uses_proxies;    ///< Whether they serve the window, and no rank does.
    bool is_all_mapped = false; ///< Then no operation is sent, and the locks are in shared memory.

  private:
    void check_outside(const Target& target, int64_t displacement, int64_t low, int64_t high) const;
    void check_attached(Target& target, const Buffer& place, size_t size, size_t room);
    void transfer(Target& target, uint64_t offset, Bytes local, bool is_get,
                  std::shared_ptr<Pending> call);
    void await_room(Target& target);

    int flavor_;
};

} // namespace barempi::mpi::rma

// The work that progress has to come back to. A poll tests one flag to learn that there is none.
#pragma once

#include "libmpi/pt2pt/peer.h"

namespace barempi::mpi {

/// Work of several steps that progress carries on, such as a non-blocking collective.
class ProgressHook {
  public:
    /// Takes the steps that need no waiting. Unless those were the last, the hook must see to it
    /// that it is scheduled again.
    virtual void advance() noexcept = 0;

    ListHook<ProgressHook> in_backlog{};

  protected:
    ~ProgressHook() = default;
};

struct Backlog {
    /// For a peer that has something waiting for room.
    void block(Peer& peer) {
        if (!std::exchange(peer.is_blocked, true)) {
            blocked.push_back(peer);
            is_pending = true;
        }
    }

    /// The hook must not move until it has run.
    void schedule(ProgressHook& hook) {
        hooks.push_back(hook);
        is_pending = true;
    }

    /// It is also set while the receiver has peers to settle with that have finalized or ended.
    bool is_pending = false;
    List<Peer, &Peer::in_backlog> blocked;
    List<ProgressHook, &ProgressHook::in_backlog> hooks;
};

} // namespace barempi::mpi

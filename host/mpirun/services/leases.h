// Keeps what nodes have read ahead from going stale. A node may use such bytes only for the time of
// a *lease*, and a rank that changes the file waits until all leases of it are over.
#pragma once

#include <chrono>
#include <map>
#include <set>
#include <sys/stat.h>

namespace barempi::host {

class Leases {
  public:
    class Holder;

    /// For a job with native ranks, which write without asking.
    void forbid() { is_forbidden_ = true; }

  private:
    struct File {
        std::set<const Holder*> holders;
        bool has_changed = false;
    };

    using Files = std::map<std::pair<dev_t, ino_t>, File>;

    Files files_;
    bool is_forbidden_ = false;
};

/// One for each time that a file is open.
class Leases::Holder {
  public:
    Holder(Leases& leases, const struct stat& facts);
    Holder(const Holder&) = delete;
    Holder& operator=(const Holder&) = delete;
    ~Holder();

    /// Returns false if there is no lease to be had.
    bool renew();
    void give_up() { end_ = {}; }
    /// Call it before each change. The file then has no lease until all have closed it.
    void revoke_all();

  private:
    Leases& leases_;
    Files::iterator file_;
    std::chrono::steady_clock::time_point end_{};
};

} // namespace barempi::host

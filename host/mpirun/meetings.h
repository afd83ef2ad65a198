// What the ranks of a job meet at: ports, published names, and the shared pointers of files.
#pragma once

#include "libwire/launcher.h"

#include <deque>
#include <map>

namespace barempi::host {

/// A thread that waits for mpirun's reply.
struct Asker {
    uint32_t process;
    uint32_t caller;
};

class Meetings {
  public:
    using Replies = std::vector<std::pair<Asker, wire::launcher::Outcome>>;

    /// The replies that are due now, to this asker or to earlier ones.
    Replies take(Asker asker, const wire::launcher::Meet& request);
    int64_t take(const wire::launcher::Count& request);
    /// For two leaders' first messages. No two meetings get the same.
    uint32_t new_tag() { return ++last_tag_; }

  private:
    struct Port {
        std::deque<Asker> accepting, connecting;
    };

    Replies at_port(Asker asker, const wire::launcher::Meet& request);
    wire::launcher::Outcome change_names(const wire::launcher::Meet& request);

    std::map<std::string, Port> ports_;
    std::map<std::string, std::string> names_;
    std::map<uint64_t, wire::launcher::Count> counters_; // Each with the sum of its era.
    uint32_t last_tag_ = 0;
};

} // namespace barempi::host

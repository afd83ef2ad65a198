// The job's ports and published names, for MPI_Open_port, MPI_Comm_accept, MPI_Comm_connect,
// MPI_Publish_name and their kin, and the names under which the processes of a group gather.
#pragma once

#include "host/mpirun/services/requester.h"

#include <deque>
#include <map>

namespace barempi::host {

class NameService {
  public:
    /// An accept or a connect gets no reply until its partner comes, or the port is closed.
    Replies take(Requester requester, const formats::launcher::NameCall& request);
    /// Nobody gets a reply until the last has come.
    Replies take(Requester requester, const formats::launcher::GroupBarrier& request);
    /// Refuses every connect that waits. MPI wants those to time out, and in a job that cannot go
    /// on no time is long enough.
    Replies give_up_connects();
    /// Returns a tag that is unique in the job. The leaders of two groups that a connect or a spawn
    /// joins use it for their first messages.
    uint32_t new_tag() { return ++last_tag_; }

  private:
    struct Port {
        std::deque<Requester> accepting, connecting;
    };

    Replies at_port(Requester requester, const formats::launcher::NameCall& request);
    formats::launcher::Outcome change_names(const formats::launcher::NameCall& request);

    std::map<std::string, Port> ports_;
    std::map<std::string, std::string> names_; // From a service's name to its port.
    std::map<std::string, std::vector<Requester>> barriers_;
    uint32_t last_tag_ = 0;
};

} // namespace barempi::host

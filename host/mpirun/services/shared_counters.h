// Counters that all ranks of a job can add to. MPI-IO keeps its shared file pointers in them.
#pragma once

#include "libformats/launcher.h"

#include <map>

namespace barempi::host {

class SharedCounters {
  public:
    /// Returns the counter's value before the addition. A request that names another era than the
    /// last one did starts again from 0.
    int64_t fetch_and_add(const formats::launcher::FetchAndAdd& request);

  private:
    struct Counter {
        uint64_t era = 0;
        int64_t value = 0;
    };

    std::map<uint64_t, Counter> counters_;
};

} // namespace barempi::host

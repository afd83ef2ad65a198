#include "host/mpirun/services/shared_counters.h"

namespace barempi::host {

int64_t SharedCounters::fetch_and_add(const formats::launcher::FetchAndAdd& request) {
    Counter& counter = counters_[request.counter];
    const int64_t before = counter.era == request.era ? counter.value : 0;
    counter.era = request.era;
    // A rank chooses the amount, so the sum has to wrap around safely.
    (void)__builtin_add_overflow(before, request.amount, &counter.value);
    return before;
}

} // namespace barempi::host

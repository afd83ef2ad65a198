#include "libmpi/coll/bcast.h"

namespace barempi::mpi::coll {

void bcast_binomial(Schedule& schedule, MutableBytes data, int root) {
    const int place = schedule.rank_at(-root);
    const auto size = static_cast<unsigned>(schedule.size());
    const int reach = place == 0 ? static_cast<int>(std::bit_ceil(size)) : place & -place;
    if (place != 0) {
        schedule.receive(schedule.rank_at(-reach), data);
    }
    for (int distance = reach / 2; distance > 0; distance /= 2) {
        if (place + distance < schedule.size()) {
            schedule.start_send(schedule.rank_at(distance), data);
        }
    }
    schedule.wait();
}

} // namespace barempi::mpi::coll

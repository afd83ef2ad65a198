#include "libmpi/comm/process_map.h"

namespace barempi::mpi {

ProcessMap::ProcessMap(Group group) : size_(static_cast<int>(group.size())) {
    first_ = size_ > 0 ? static_cast<uint32_t>(group[0]) : 0;
    stride_ = size_ > 1 ? static_cast<uint32_t>(group[1]) - first_ : 1;
    for (int rank = 2; rank < size_; rank++) {
        if (group[rank] != (*this)[rank]) {
            table_ = std::make_shared<const Group>(std::move(group));
            return;
        }
    }
}

Group ProcessMap::group() const {
    Group all(size_);
    for (int rank = 0; rank < size_; rank++) {
        all[rank] = (*this)[rank];
    }
    return all;
}

} // namespace barempi::mpi

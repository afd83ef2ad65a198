// Which process each rank of a communicator's group is. Evenly spaced processes, as in a world or
// in a row or column of a grid, take no table.
#pragma once

#include "libmpi/comm/group.h"

#include <memory>

namespace barempi::mpi {

/// Copies share the table.
class ProcessMap {
  public:
    ProcessMap() = default;
    /// For consecutive processes.
    ProcessMap(ProcessId first, int size) : first_(static_cast<uint32_t>(first)), size_(size) {}
    explicit ProcessMap(Group group);

    int size() const { return size_; }
    ProcessId operator[](int rank) const {
        return table_ ? (*table_)[rank] : ProcessId{first_ + stride_ * rank};
    }
    Group group() const;

  private:
    uint32_t first_ = 0;
    uint32_t stride_ = 1; // It wraps around for processes in descending order.
    int size_ = 0;
    std::shared_ptr<const Group> table_;
};

} // namespace barempi::mpi

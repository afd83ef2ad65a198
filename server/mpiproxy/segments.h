// Memory that some ranks of a job on this node can all write: that of their MPI windows. A segment
// is made a slice at a time, so requests wait in a queue and are answered in their order.
#pragma once

#include "libchannel/block.h"
#include "server/mpiproxy/node.h"

#include <deque>

namespace barempi::proxy {

class Segments {
  public:
    struct Answer {
        uint32_t process;
        uint32_t caller;
        /// The address of a new segment, which is the same in all its ranks. It is 0 if the segment
        /// could not be made.
        uint64_t address = 0;
    };

    explicit Segments(Node& node) : node_(node) {}

    void make(uint32_t process, uint32_t caller, uint64_t size, const channel::SlotSet& slots);
    /// The answer comes once the memory can be used again.
    void free(uint32_t process, uint32_t caller, uint64_t address);

    bool is_idle() const { return operations_.empty(); }
    /// Does a slice of the oldest request.
    std::optional<Answer> step();

  private:
    struct Operation {
        Answer answer;
        uint64_t missing = 0; ///< How many bytes are still to be made.
        channel::SlotSet slots{};
        std::optional<core::SharedMemory> memory{};
    };

    bool grow(Operation& operation);

    Node& node_;
    std::map<uint64_t, core::SharedMemory> segments_;
    std::deque<Operation> operations_;
};

} // namespace barempi::proxy

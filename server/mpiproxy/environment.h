// A rank's variables. Those that its program names come first, then those that tell its place in
// the job, and then those that it inherits.
#pragma once

#include "libwire/messages.h"

namespace barempi::proxy {

class InheritedEnvironment {
  public:
    /// Leaves out what an outer launcher has said about its own ranks. Throws JobFailure beyond the
    /// limit.
    void add(const std::vector<std::string>& entries);
    /// Gives a program that inherits them the variables that it does not set itself.
    void complete(wire::Program& program) const;

  private:
    std::vector<std::string> entries_;
    size_t size_ = 0;
};

/// A rank's place in its world, and among that world's ranks on its node.
struct RankPlace {
    size_t rank, size;
    size_t local_rank, local_size;
};

/// Adds the variables in which scripts for Open MPI and MPICH look for a rank's place.
void add_place_variables(wire::Program& program, const RankPlace& place);

} // namespace barempi::proxy

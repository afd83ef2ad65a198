// Adds up the stacks that the nodes have sampled, for the table of functions and for --flame.
#pragma once

#include "host/mpirun/diagnose/backtrace.h"
#include "libbase/time.h"

#include <map>

namespace barempi::host {

class StackProfile {
  public:
    void add(const Backtrace& frames, Nanoseconds weight);

    bool is_empty() const { return stacks_.empty(); }
    Words table() const;
    /// A line for each stack: its functions from the outermost on between semicolons, a blank, and
    /// its microseconds.
    std::string folded() const;

  private:
    std::map<Words, Nanoseconds> stacks_; // The outermost function is first.
    uint64_t samples_ = 0;
};

} // namespace barempi::host

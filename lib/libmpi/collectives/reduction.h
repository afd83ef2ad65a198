// The collectives that combine data. The order in which they combine depends only on the number of
// ranks and on the sizes, never on timing, so the same call gives the same bits on every run.
#pragma once

#include "libmpi/collectives/round.h"
#include "libmpi/datatype.h"

namespace barempi::mpi::collectives {

struct Reduction {
    Kernel kernel;
    size_t extent;

    void operator()(Bytes left, Bytes right, MutableBytes out) const {
        kernel(left.data(), right.data(), out.data(), out.size());
    }
};

// In each, `in` may be the same memory as `out`.

/// Only the root has `out`.
void reduce(Round& round, Reduction combine, Bytes in, MutableBytes out, int root);
void allreduce(Round& round, Reduction combine, Bytes in, MutableBytes out);
/// `out` is this rank's block of `in`, or lies outside `in`.
void reduce_scatter(Round& round, Reduction combine, const Blocks& in, MutableBytes out);
void scan(Round& round, Reduction combine, Bytes in, MutableBytes out, bool inclusive);

} // namespace barempi::mpi::collectives

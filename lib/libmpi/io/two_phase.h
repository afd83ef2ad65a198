// Collective reads and writes. Where the ranks' pieces are small and interleaved, the file is dealt
// out in stripes, and each rank moves one stripe between the file and the ranks that want its
// parts.
#pragma once

#include "libmpi/comm/communicator.h"
#include "libmpi/io/host_file.h"

namespace barempi::mpi::io {

/// Collective. Returns how many bytes of `data` have moved, or, on every rank alike, nothing if
/// each had better move its own.
std::optional<size_t> transfer_together(Communicator& communicator, const HostFile& file,
                                        bool writes, Pieces pieces, MutableBytes data);

} // namespace barempi::mpi::io

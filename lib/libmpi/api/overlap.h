// With mpirun --check, a call refuses to send from memory that it also receives into. Other MPIs
// let some such calls work, and programs count on that, so it is no error by default.
#pragma once

#include "libmpi/api/block_layout.h"
#include "libmpi/api/message_checker.h"

namespace barempi::mpi::api {

/// Each side has so many blocks. Call it before the first message: a rank that is refused can then
/// call again, while the others wait.
void refuse_overlap(Schedule& schedule, const BlockLayout& out, size_t out_count,
                    const BlockLayout& in, size_t in_count);
void refuse_overlap(const Buffer& out, const Buffer& in);

} // namespace barempi::mpi::api

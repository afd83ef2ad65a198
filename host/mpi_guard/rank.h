// The native rank that the audited process is, or is a part of.
#pragma once

#include "libchannel/native.h"

namespace barempi::host {

/// Call it first, since MPI_Init takes the rank out of the environment. A program that is started
/// after that is not the rank.
bool find_rank();

/// Whether another MPI does no harm: the rank has joined the job through ours, or is all of it.
bool may_be_a_world_of_one();

/// Writes the reason into the rank's shared state, so that the job fails even if a script ignores
/// the exit status.
[[noreturn, gnu::format(printf, 1, 2)]] void end_rank(const char* format, ...);

} // namespace barempi::host

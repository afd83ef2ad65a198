// What each thread knows about the MPI call that it is in.
#pragma once

namespace barempi::mpi {

/// The name of the call, for messages. It is null in the progress thread.
inline constinit thread_local const char* current_function = nullptr;
/// How many calls the thread is in, since a program's callback may make another.
inline constinit thread_local unsigned call_depth = 0;

} // namespace barempi::mpi

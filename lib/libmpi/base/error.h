// Errors. One that the program can cause is thrown, and the API guard hands it to the
// communicator's error handler. One that leaves the engine unable to go on ends the job.
#pragma once

#include <array>
#include <mpi.h>

namespace barempi::mpi {

struct Error {
    int code;
    std::array<char, 256> text;
    /// If it is set, the error goes to this object's handler, and not to that of the call's.
    MPI_Comm blamed = nullptr;
};

[[noreturn, gnu::cold, gnu::format(printf, 2, 3)]] void fail(int code, const char* format, ...);
[[noreturn, gnu::cold]] void abort_job(int code, const char* reason);
/// The exception being handled, as an Error.
Error current_error();

/// The meaning of an error class, or null if there is no such class.
const char* describe_error(int code);

} // namespace barempi::mpi

// Errors. One that the program can cause is thrown, and the binding hands it to the communicator's
// error handler. One that leaves the engine unable to go on ends the job.
#pragma once

#include "libmpi/include/mpi.h"

#include <array>

namespace barempi::mpi {

struct Error {
    int code;
    std::array<char, 256> text;
};

[[noreturn, gnu::cold, gnu::format(printf, 2, 3)]] void fail(int code, const char* format, ...);
[[noreturn, gnu::cold]] void abort_job(int code, const char* reason);
/// The exception being handled, as an Error.
Error current_error();

/// The meaning of an error class, or null if there is no such class.
const char* describe_error(int code);

} // namespace barempi::mpi

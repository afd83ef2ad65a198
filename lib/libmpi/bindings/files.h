// What the bindings of MPI-IO share.
#pragma once

#include "libmpi/bindings/binding.h"
#include "libmpi/io/file.h"

namespace barempi::mpi {

using io::File;

/// Runs `body(file)`. An error goes to the file's handler, or without one to MPI_FILE_NULL's.
template <typename Body> int on_file(const char* function, MPI_File fh, Body body) {
    MPI_Comm blamed = as_comm(MPI_FILE_NULL);
    return guarded(function, blamed, [&] {
        auto& file = static_cast<File&>(companion_of(fh));
        blamed = as_comm(fh);
        file.communicator->engine().catch_up(); // A program may be polling the file.
        body(file);
    });
}

} // namespace barempi::mpi

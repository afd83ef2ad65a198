// What the bindings of MPI-IO share.
#pragma once

#include "libmpi/api/arguments.h"
#include "libmpi/io/file.h"

namespace barempi::mpi::api {

using io::File;

/// It also makes progress, since a program may be polling the file.
inline File& file_of(MPI_File fh) {
    auto& file = static_cast<File&>(owner_of(fh));
    file.communicator->engine().progress.catch_up();
    return file;
}

/// Like info objects, these exist before MPI_Init and after MPI_Finalize too.
io::Representations& representations();

} // namespace barempi::mpi::api

// The shared libraries that a dynamic program needs at its start. mpirun looks for them as the
// dynamic linker will, so that a missing one is a single line before any node boots, and so that
// ranks can read the folders that the program and its libraries name.
#pragma once

#include "host/mpirun/launch/job_spec.h"
#include "host/mpirun/launch/software.h"
#include "libformats/mpi_libraries.h"

#include <map>

namespace barempi::host {

/// Adds the folders of the program's libraries to `software`. Throws a Problem for a library that
/// the ranks would not get. What the system's own libraries need is taken to be there. Returns the
/// host's files that any job needs first: the linker, the C library and our MPI.
Words find_libraries(const AppContext& app, Software& software);

/// Returns the host's file for each name that the program will ask for: the linker, the system's
/// libraries and ours included.
std::map<std::string, std::string> all_libraries(const AppContext& app);

/// Throws a Problem if the host's file is the library of an MPI that we do not know. Under that,
/// each rank would be a world of one.
void refuse_unknown_mpi(const std::string& path);

/// Returns the file of ours that takes the place of an MPI library, or throws a Problem.
std::string substitute_for(const formats::MpiLibrary& library, const Board& board);

} // namespace barempi::host

// Starting and ending, and what a rank can ask about its world.
#include "libmpi/bindings/binding.h"

#include <cstdio>

namespace barempi::mpi {
namespace {

/// Kept after MPI_Finalize: neighbours may still read what it sent.
constinit Runtime* created_runtime = nullptr;

void initialize(int thread_level) {
    if (created_runtime) {
        fail(MPI_ERR_OTHER, "MPI has been initialized already");
    }
    Attachment::get().block().state.phase = channel::Phase::initialized;
    active_runtime = created_runtime = new Runtime(thread_level);
}

} // namespace

void fail_for_phase() {
    fail(MPI_ERR_OTHER,
         created_runtime ? "it was called after MPI_Finalize" : "it was called before MPI_Init");
}

} // namespace barempi::mpi

using namespace barempi;
using namespace barempi::mpi;

BAREMPI_DEFINE(int, Init, (int* /*argc*/, char*** /*argv*/)) {
    return guarded(__func__, MPI_COMM_WORLD, [] { initialize(MPI_THREAD_SINGLE); });
}

BAREMPI_DEFINE(int, Init_thread, (int* /*argc*/, char*** /*argv*/, int level, int* provided)) {
    return guarded(__func__, MPI_COMM_WORLD, [&] {
        required(provided, "provided") =
            std::clamp(level, MPI_THREAD_SINGLE, MPI_THREAD_SERIALIZED);
        initialize(*provided);
    });
}

BAREMPI_DEFINE(int, Query_thread, (int* provided)) {
    return guarded(__func__, MPI_COMM_WORLD,
                   [&] { required(provided, "provided") = runtime().thread_level; });
}

BAREMPI_DEFINE(int, Initialized, (int* flag)) {
    return guarded(__func__, MPI_COMM_WORLD,
                   [&] { required(flag, "flag") = created_runtime ? 1 : 0; });
}

/// It waits for no other rank: what this one has sent stays readable until the job is over.
BAREMPI_DEFINE(int, Finalize, (void)) {
    return guarded(__func__, MPI_COMM_WORLD, [] {
        runtime().finish();
        active_runtime = nullptr;
        Attachment::get().block().state.phase = channel::Phase::finalized;
    });
}

BAREMPI_DEFINE(int, Finalized, (int* flag)) {
    return guarded(__func__, MPI_COMM_WORLD,
                   [&] { required(flag, "flag") = created_runtime && !active_runtime ? 1 : 0; });
}

BAREMPI_DEFINE(int, Abort, (MPI_Comm /*comm*/, int errorcode)) {
    abort_job(errorcode, "");
}

BAREMPI_DEFINE(int, Get_processor_name, (char* name, int* resultlen)) {
    return guarded(__func__, MPI_COMM_WORLD, [&] {
        required(resultlen, "resultlen") =
            std::snprintf(&required(name, "name"), MPI_MAX_PROCESSOR_NAME, "%s",
                          Attachment::get().facts().node_name.data());
    });
}

BAREMPI_DEFINE(int, Get_version, (int* version, int* subversion)) {
    return guarded(__func__, MPI_COMM_WORLD, [&] {
        required(version, "version") = MPI_VERSION;
        required(subversion, "subversion") = MPI_SUBVERSION;
    });
}

BAREMPI_DEFINE(int, Get_library_version, (char* version, int* resultlen)) {
    return guarded(__func__, MPI_COMM_WORLD, [&] {
        required(resultlen, "resultlen") =
            std::snprintf(&required(version, "version"), MPI_MAX_LIBRARY_VERSION_STRING,
                          "BareMPI " BAREMPI_VERSION);
    });
}

BAREMPI_DEFINE(double, Wtime, (void)) {
    return static_cast<double>(static_cast<int64_t>(sys::now())) * 1e-9;
}

BAREMPI_DEFINE(double, Wtick, (void)) {
    return 1e-9;
}

BAREMPI_DEFINE(int, Comm_rank, (MPI_Comm comm, int* rank)) {
    return guarded(__func__, comm, [&] { required(rank, "rank") = communicator_of(comm).rank(); });
}

BAREMPI_DEFINE(int, Comm_size, (MPI_Comm comm, int* size)) {
    return guarded(__func__, comm, [&] { required(size, "size") = communicator_of(comm).size(); });
}

BAREMPI_DEFINE(int, Type_size, (MPI_Datatype datatype, int* size)) {
    return guarded(__func__, MPI_COMM_WORLD,
                   [&] { required(size, "size") = datatype_of(datatype).size; });
}

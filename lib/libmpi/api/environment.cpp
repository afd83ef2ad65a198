// Starting and ending, and what a rank can ask about where it runs.
#include "libmpi/api/message_checker.h"

namespace barempi::mpi::api {
namespace {

/// Of the world model alone, whatever sessions there are.
constinit formats::Phase world_phase = formats::Phase::before_init;

void begin_world(int level) {
    if (world_phase != formats::Phase::before_init) {
        fail(MPI_ERR_OTHER, "MPI has been initialized already");
    }
    begin_using_instance(level);
    instance().thread_level = level;
    instance().main_thread = std::this_thread::get_id();
    world_phase = formats::Phase::initialized;
}

void MPI_Init(int* /*argc*/, char*** /*argv*/) {
    begin_world(MPI_THREAD_SINGLE);
}

void MPI_Init_thread(int* /*argc*/, char*** /*argv*/, int level, int* provided) {
    REQUIRED(provided) = std::clamp(level, MPI_THREAD_SINGLE, MPI_THREAD_MULTIPLE);
    begin_world(*provided);
}

void MPI_Query_thread(int* provided) {
    REQUIRED(provided) = instance().thread_level.value_or(MPI_THREAD_SINGLE);
}

void MPI_Is_thread_main(int* flag) {
    REQUIRED(flag) = instance().main_thread == std::this_thread::get_id();
}

void MPI_Initialized(int* flag) {
    REQUIRED(flag) = world_phase != formats::Phase::before_init;
}

void MPI_Finalize() {
    if (world_phase != formats::Phase::initialized) {
        fail(MPI_ERR_OTHER, world_phase == formats::Phase::finalized
                                ? "it was called after MPI_Finalize"
                                : "it was called before MPI_Init");
    }
    instance().comm_self->attributes.erase_all(MPI_COMM_SELF);
    instance().comm_world->attributes.erase_all(MPI_COMM_WORLD);
    if (checker && instance().has_one_user()) {
        checker->check_finalize();
    }
    end_using_instance();
    world_phase = formats::Phase::finalized;
}

void MPI_Finalized(int* flag) {
    REQUIRED(flag) = world_phase == formats::Phase::finalized;
}

int MPI_Abort(MPI_Comm /*comm*/, int errorcode) {
    abort_job(errorcode, "");
}

void MPI_Get_processor_name(char* name, int* resultlen) {
    REQUIRED(resultlen) =
        give_text(Attachment::get().info().node_name, name, MPI_MAX_PROCESSOR_NAME - 1);
}

void MPI_Get_version(int* version, int* subversion) {
    REQUIRED(version) = MPI_VERSION;
    REQUIRED(subversion) = MPI_SUBVERSION;
}

void MPI_Get_library_version(char* version, int* resultlen) {
    REQUIRED(resultlen) =
        give_text("BareMPI " BAREMPI_VERSION, version, MPI_MAX_LIBRARY_VERSION_STRING - 1);
}

double MPI_Wtime() {
    return static_cast<double>(static_cast<int64_t>(sys::now())) * 1e-9;
}

double MPI_Wtick() {
    return 1e-9;
}

/// The standard gives it no effect: it is there for a profiling library to replace.
int MPI_Pcontrol(int /*level*/, ...) {
    return MPI_SUCCESS;
}

void MPI_Alloc_mem(MPI_Aint size, MPI_Info info, void* baseptr) {
    check_info(info);
    void*& out = required(static_cast<void**>(baseptr), "baseptr");
    if (size < 0) {
        fail(MPI_ERR_ARG, "the size %ld is negative", size);
    }
    out = std::aligned_alloc(cache_line, align_up(size, cache_line));
    if (!out) {
        fail(MPI_ERR_NO_MEM, "there is not enough memory for %ld bytes", size);
    }
}

int MPI_Free_mem(void* base) {
    std::free(base);
    return MPI_SUCCESS;
}

} // namespace
} // namespace barempi::mpi::api

#include "entry_points/environment.inc"

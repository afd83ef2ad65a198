// Starting and ending, and what a rank can ask about its surroundings.
#include "libmpi/bindings/binding.h"
#include "libmpi/construction.h"

namespace barempi::mpi {
namespace {

/// Kept after MPI_Finalize: neighbours may still read what it sent.
constinit Runtime* created_runtime = nullptr;

void meet_parents(Runtime& state) {
    const formats::World& world = Attachment::get().facts().world;
    const auto parents = join_groups(*state.world, 0, [&] {
        return Bridge{{world.parent, contexts::strangers}, contexts::strangers, world.tag};
    });
    parents->name = "MPI_COMM_PARENT";
    state.parent = state.publish(parents, *state.world);
}

void initialize(int thread_level) {
    if (created_runtime) {
        fail(MPI_ERR_OTHER, "MPI has been initialized already");
    }
    Attachment::get().block().state.phase = formats::Phase::initialized;
    active_runtime = created_runtime = new Runtime(thread_level);
    if (Attachment::get().facts().world.parent != ProcessId::none) {
        meet_parents(*active_runtime);
    }
    active_runtime->set_threaded(false);
    if (active_runtime->recording) {
        active_runtime->recording->start();
    }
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
    return guarded(__func__, [] { initialize(MPI_THREAD_SINGLE); });
}

BAREMPI_DEFINE(int, Init_thread, (int* /*argc*/, char*** /*argv*/, int level, int* provided)) {
    return guarded(__func__, [&] {
        REQUIRED(provided) = std::clamp(level, MPI_THREAD_SINGLE, MPI_THREAD_MULTIPLE);
        initialize(*provided);
    });
}

BAREMPI_DEFINE(int, Query_thread, (int* provided)) {
    return guarded(__func__, [&] { REQUIRED(provided) = runtime().thread_level; });
}

BAREMPI_DEFINE(int, Is_thread_main, (int* flag)) {
    return guarded(__func__,
                   [&] { REQUIRED(flag) = runtime().main_thread == std::this_thread::get_id(); });
}

BAREMPI_DEFINE(int, Initialized, (int* flag)) {
    return guarded(__func__, [&] { REQUIRED(flag) = created_runtime != nullptr; });
}

/// It is no barrier: what this rank has sent stays readable until they have read it.
BAREMPI_DEFINE(int, Finalize, (void)) {
    return guarded(__func__, [] {
        runtime().self->attributes.erase_all(MPI_COMM_SELF);
        runtime().world->attributes.erase_all(MPI_COMM_WORLD);
        runtime().finish();
        if (recorder) {
            recorder->deliver();
        }
        Attachment::get().block().state.phase = formats::Phase::finalized;
        runtime().engine.transport().alert_proxy();
        active_runtime = plain_runtime = nullptr;
    });
}

BAREMPI_DEFINE(int, Finalized, (int* flag)) {
    return guarded(__func__, [&] { REQUIRED(flag) = created_runtime && !active_runtime; });
}

BAREMPI_DEFINE(int, Abort, (MPI_Comm /*comm*/, int errorcode)) {
    abort_job(errorcode, "");
}

BAREMPI_DEFINE(int, Get_processor_name, (char* name, int* resultlen)) {
    return guarded(__func__, [&] {
        REQUIRED(resultlen) = give_text(field_text(Attachment::get().facts().node_name), name,
                                        MPI_MAX_PROCESSOR_NAME - 1);
    });
}

BAREMPI_DEFINE(int, Get_version, (int* version, int* subversion)) {
    return guarded(__func__, [&] {
        REQUIRED(version) = MPI_VERSION;
        REQUIRED(subversion) = MPI_SUBVERSION;
    });
}

BAREMPI_DEFINE(int, Get_library_version, (char* version, int* resultlen)) {
    return guarded(__func__, [&] {
        REQUIRED(resultlen) =
            give_text("BareMPI " BAREMPI_VERSION, version, MPI_MAX_LIBRARY_VERSION_STRING - 1);
    });
}

BAREMPI_DEFINE(double, Wtime, (void)) {
    return static_cast<double>(static_cast<int64_t>(sys::now())) * 1e-9;
}

BAREMPI_DEFINE(double, Wtick, (void)) {
    return 1e-9;
}

/// The standard gives it no effect: it is there for a profiling library to replace.
BAREMPI_DEFINE(int, Pcontrol, (int /*level*/, ...)) {
    return MPI_SUCCESS;
}

BAREMPI_DEFINE(int, Alloc_mem, (MPI_Aint size, MPI_Info info, void* baseptr)) {
    return guarded(__func__, [&] {
        check_info(info);
        void*& out = required(static_cast<void**>(baseptr), "baseptr");
        if (size < 0) {
            fail(MPI_ERR_ARG, "the size %ld is negative", size);
        }
        out = std::aligned_alloc(cache_line, align_up(size, cache_line));
        if (!out) {
            fail(MPI_ERR_NO_MEM, "there is not enough memory for %ld bytes", size);
        }
    });
}

BAREMPI_DEFINE(int, Free_mem, (void* base)) {
    std::free(base);
    return MPI_SUCCESS;
}

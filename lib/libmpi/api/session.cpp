// Sessions. All share the one instance, so a session holds little more than its error handler.
#include "libmpi/api/session.h"

namespace barempi::mpi::api {
namespace {

constexpr std::array process_sets{"mpi://WORLD", "mpi://SELF"};

constexpr std::array<std::pair<int, const char*>, 4> thread_levels{{
    {MPI_THREAD_SINGLE, "MPI_THREAD_SINGLE"},
    {MPI_THREAD_FUNNELED, "MPI_THREAD_FUNNELED"},
    {MPI_THREAD_SERIALIZED, "MPI_THREAD_SERIALIZED"},
    {MPI_THREAD_MULTIPLE, "MPI_THREAD_MULTIPLE"},
}};

/// A library's session that asks for nothing must not slow down a program that has no threads.
int wanted_thread_level(MPI_Info info) {
    const auto wanted = find_hint(info, "thread_level");
    if (!wanted) {
        return active_instance ? active_instance->thread_level.value_or(MPI_THREAD_MULTIPLE)
                               : MPI_THREAD_MULTIPLE;
    }
    for (const auto& [level, name] : thread_levels) {
        if (*wanted == name) {
            return level;
        }
    }
    fail(MPI_ERR_INFO_VALUE, "the thread_level \"%.80s\" is not the name of one", wanted->c_str());
}

MPI_Session add_session(int thread_level, MPI_Errhandler errhandler) {
    Instance& state = instance();
    const auto own =
        std::make_shared<Communicator>(state.engine, contexts::self, state.comm_self->local());
    MPI_Session handle =
        state.sessions.add(std::make_shared<Session>(Session{{own}, thread_level}));
    own->errhandler = state.errhandlers.retain(errhandler);
    return handle;
}

const Communicator& process_set_of(MPI_Session session, const char* pset_name) {
    owner_of(session);
    const Communicator* found = find_process_set(&REQUIRED(pset_name));
    if (!found) {
        fail(MPI_ERR_ARG, "the process set \"%.80s\" is neither mpi://WORLD nor mpi://SELF",
             pset_name);
    }
    return *found;
}

} // namespace

const Communicator* find_process_set(const char* name) {
    return strcasecmp(name, process_sets[0]) == 0   ? instance().comm_world.get()
           : strcasecmp(name, process_sets[1]) == 0 ? instance().comm_self.get()
                                                    : nullptr;
}

namespace {

/// Several threads may call it before there is a global lock.
int MPI_Session_init(MPI_Info info, MPI_Errhandler errhandler, MPI_Session* session) {
    static constinit std::mutex beginning;
    std::unique_lock holding(beginning);
    return guarded(__func__, errhandler, [&] {
        const std::unique_lock until_begun = std::move(holding);
        MPI_Session& out = REQUIRED(session) = MPI_SESSION_NULL;
        check_errhandler(errhandler, HandleKind::session);
        const int level = wanted_thread_level(info);
        begin_using_instance(level);
        try {
            out = add_session(level, errhandler);
        } catch (...) {
            end_using_instance();
            throw;
        }
    });
}

void MPI_Session_finalize(MPI_Session* session) {
    const Session& ending = owner_of(REQUIRED(session));
    instance().detach_buffer(*session);
    instance().errhandlers.release(ending.communicator->errhandler);
    instance().sessions.remove(std::exchange(*session, MPI_SESSION_NULL));
    end_using_instance();
}

void MPI_Session_get_info(MPI_Session session, MPI_Info* info_used) {
    const auto* level = std::ranges::lower_bound(thread_levels, owner_of(session).thread_level, {},
                                                 [](auto& each) { return each.first; });
    REQUIRED(info_used) = publish_with_memory_kinds({{"thread_level", level->second}});
}

void MPI_Session_get_num_psets(MPI_Session session, MPI_Info info, int* npset_names) {
    owner_of(session);
    check_info(info);
    REQUIRED(npset_names) = process_sets.size();
}

void MPI_Session_get_nth_pset(MPI_Session session, MPI_Info info, int n, int* pset_len,
                              char* pset_name) {
    owner_of(session);
    check_info(info);
    if (static_cast<size_t>(n) >= process_sets.size()) {
        fail(MPI_ERR_ARG, "there is no process set number %d among %zu", n, process_sets.size());
    }
    if (!ARRAY(pset_name, REQUIRED(pset_len)).empty()) {
        give_text(process_sets[n], pset_name, *pset_len - 1);
    }
    *pset_len = static_cast<int>(std::strlen(process_sets[n]) + 1);
}

void MPI_Session_get_pset_info(MPI_Session session, const char* pset_name, MPI_Info* info) {
    REQUIRED(info) =
        publish(Hints{{"mpi_size", std::to_string(process_set_of(session, pset_name).size())}});
}

void MPI_Group_from_session_pset(MPI_Session session, const char* pset_name, MPI_Group* newgroup) {
    REQUIRED(newgroup) = publish(process_set_of(session, pset_name).local_group(), session);
}

} // namespace
} // namespace barempi::mpi::api

#include "entry_points/session.inc"

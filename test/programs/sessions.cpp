// Sessions. No case has MPI_Init unless it calls that itself.
#include "check.h"

#include <thread>

namespace {

std::string hint_in(MPI_Info info, const char* key) {
    char value[MPI_MAX_INFO_VAL] = "";
    int length = sizeof value;
    int found = 0;
    MPI_Info_get_string(info, key, &length, value, &found);
    MPI_Info_free(&info);
    return value;
}

struct Session {
    explicit Session(const char* tag = "test", MPI_Errhandler errhandler = MPI_ERRORS_ARE_FATAL) {
        MPI_Session_init(MPI_INFO_NULL, errhandler, &handle);
        MPI_Group_from_session_pset(handle, "mpi://WORLD", &group);
        MPI_Comm_create_from_group(group, tag, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
        MPI_Comm_rank(comm, &own);
        MPI_Comm_size(comm, &count);
    }
    Session(const Session&) = delete;
    Session& operator=(const Session&) = delete;
    ~Session() {
        MPI_Comm_disconnect(&comm);
        MPI_Group_free(&group);
        MPI_Session_finalize(&handle);
        CHECK(handle == MPI_SESSION_NULL);
    }

    /// It sends enough to need more credit between nodes.
    void work() const {
        std::vector<int> in(2'000);
        std::vector<MPI_Request> sends(200);
        const std::vector<int> out = pattern(own, in.size());
        for (MPI_Request& send : sends) {
            MPI_Isend(out.data(), 2'000, MPI_INT, (own + 1) % count, 0, comm, &send);
        }
        for (size_t left = sends.size(); left > 0; left--) {
            MPI_Recv(in.data(), 2'000, MPI_INT, MPI_ANY_SOURCE, 0, comm, MPI_STATUS_IGNORE);
        }
        MPI_Waitall(200, sends.data(), MPI_STATUSES_IGNORE);
        CHECK(in == pattern((own + count - 1) % count, in.size()));
    }

    MPI_Session handle = MPI_SESSION_NULL;
    MPI_Group group = MPI_GROUP_NULL;
    MPI_Comm comm = MPI_COMM_NULL;
    int own = 0;
    int count = 0;
};

bool world_is(bool initialized, bool finalized) {
    int flags[2];
    MPI_Initialized(&flags[0]);
    MPI_Finalized(&flags[1]);
    return (flags[0] != 0) == initialized && (flags[1] != 0) == finalized;
}

} // namespace

CASE(sessions_work_before_beside_and_after_the_world) {
    Session().work();
    {
        const Session outer;
        CHECK(world_is(false, false));
        MPI_Init(nullptr, nullptr);
        Session().work();
        MPI_Barrier(world);
        MPI_Finalize();
        CHECK(world_is(true, true));
        outer.work();
        rank = outer.own;
    }
    for (int round = 0; round < 3; round++) {
        std::this_thread::sleep_for(std::chrono::milliseconds(rank == round ? 100 : 0));
        Session().work();
    }
}

CASE(threads_have_a_session_each) {
    const std::jthread first([] { Session("first").work(); });
    const std::jthread second([] { Session("second").work(); });
}

CASE(a_session_has_two_process_sets_and_its_thread_level) {
    MPI_Info info = MPI_INFO_NULL;
    MPI_Info_create(&info);
    MPI_Info_set(info, "thread_level", "many");
    MPI_Session session = MPI_SESSION_NULL;
    CHECK(MPI_Session_init(info, MPI_ERRORS_RETURN, &session) == MPI_ERR_INFO_VALUE);
    MPI_Info_set(info, "thread_level", "MPI_THREAD_FUNNELED");
    MPI_Session_init(info, MPI_ERRORS_RETURN, &session);
    MPI_Info_free(&info);
    MPI_Session_get_info(session, &info);
    CHECK(hint_in(info, "thread_level") == "MPI_THREAD_FUNNELED");
    int number = 0;
    CHECK(MPI_Session_get_num_psets(session, MPI_INFO_NULL, &number) == MPI_SUCCESS && number == 2);
    char name[8] = "";
    number = sizeof name;
    MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 1, &number, name);
    CHECK(number == 11 && std::string(name) == "mpi://S");
    CHECK(MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 2, &number, name) == MPI_ERR_ARG);
    MPI_Session_get_pset_info(session, "mpi://SELF", &info);
    CHECK(hint_in(info, "mpi_size") == "1");
    CHECK(MPI_Session_get_pset_info(session, "mpi://NOBODY", &info) == MPI_ERR_ARG);
    CHECK(MPI_Session_f2c(MPI_Session_c2f(session)) == session);
    MPI_Session_finalize(&session);
}

CASE(groups_make_an_intercommunicator) {
    const Session session;
    int ranges[2][1][3] = {{{0, session.count - 1, 2}}, {{1, session.count - 1, 2}}};
    MPI_Group local = MPI_GROUP_NULL;
    MPI_Group remote = MPI_GROUP_NULL;
    MPI_Group_range_incl(session.group, 1, ranges[session.own % 2], &local);
    MPI_Group_range_incl(session.group, 1, ranges[1 - session.own % 2], &remote);
    MPI_Comm inter = MPI_COMM_NULL;
    CHECK(MPI_Comm_create_from_group(remote, "theirs", MPI_INFO_NULL, MPI_ERRORS_RETURN, &inter) ==
          MPI_ERR_GROUP);
    MPI_Intercomm_create_from_groups(local, 0, remote, 0, "halves", MPI_INFO_NULL,
                                     MPI_ERRORS_RETURN, &inter);
    int lowest = -1;
    MPI_Allreduce(&session.own, &lowest, 1, MPI_INT, MPI_MIN, inter);
    CHECK(lowest == 1 - session.own % 2 && MPI_Barrier(inter) == MPI_SUCCESS);
    CHECK(MPI_Send(&lowest, -1, MPI_INT, 0, 0, inter) == MPI_ERR_COUNT);
    MPI_Comm_free(&inter);
}

CASE(a_sessions_errors_go_to_its_handler) {
    static MPI_Session blamed;
    static int code;
    MPI_Errhandler own = MPI_ERRHANDLER_NULL;
    struct Handler {
        static void call(MPI_Session* session, int* error, ...) {
            blamed = *session, code = *error;
        }
    };
    MPI_Session_create_errhandler(Handler::call, &own);
    CHECK(MPI_Session_init(MPI_INFO_NULL, own, nullptr) == MPI_ERR_ARG &&
          blamed == MPI_SESSION_NULL);
    MPI_Init(nullptr, nullptr);
    MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
    MPI_Session finalized = MPI_SESSION_NULL;
    {
        const Session session("test", own);
        MPI_Errhandler_free(&own);
        MPI_Session_call_errhandler(session.handle, MPI_ERR_OTHER);
        CHECK(blamed == session.handle && code == MPI_ERR_OTHER);
        MPI_Session_set_errhandler(session.handle, MPI_ERRORS_ABORT);
        MPI_Session_get_errhandler(session.handle, &own);
        CHECK(own == MPI_ERRORS_ABORT);
        finalized = session.handle;
    }
    CHECK(MPI_Session_get_num_psets(finalized, MPI_INFO_NULL, &code) == MPI_ERR_SESSION);
    MPI_Finalize();
}

PART(use_a_finalized_session) {
    MPI_Session finalized = Session().handle;
    MPI_Session_finalize(&finalized);
}

PART(leave_one_out_of_a_group) {
    const Session first;
    const Session second(first.own == 0 ? "one" : "another");
}

int main(int argc, char** argv) {
    for (const auto& [name, function] : cases) {
        if (argc > 1 && name == argv[1]) {
            function();
            return 0;
        }
    }
    return 64;
}

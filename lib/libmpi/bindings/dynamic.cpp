// Starting processes and meeting others, both by way of mpirun.
#include "libmpi/bindings/binding.h"
#include "libmpi/collectives/movement.h"
#include "libmpi/construction.h"
#include "libmpi/launcher_calls.h"

#include <poll.h>
#include <sys/socket.h>

namespace barempi::mpi {
namespace {

namespace launcher = formats::launcher;
using Meet = launcher::NameCall;

Bridge bridge_to(const launcher::Outcome& outcome) {
    return {{outcome.process, contexts::strangers}, contexts::strangers, outcome.tag};
}

launcher::Command command_of(const char* command, char** argv, int maxprocs, MPI_Info info) {
    if (maxprocs < 0) {
        fail(MPI_ERR_ARG, "maxprocs, %d, is negative", maxprocs);
    }
    auto hint = [&](const char* key) { return find_hint(info, key).value_or(""); };
    launcher::Command made{{&REQUIRED(command)},
                           static_cast<uint32_t>(maxprocs),
                           hint("wdir"),
                           hint("path"),
                           hint("host")};
    for (; argv && *argv; argv++) {
        made.arguments.emplace_back(*argv);
    }
    return made;
}

/// `describe` runs on the root alone. Every rank learns how many error codes there are.
int spawn(const char* function, int root, MPI_Comm comm, MPI_Comm* intercomm, int* errcodes,
          FunctionRef<launcher::Spawn()> describe) {
    return guarded(function, comm, [&] {
        Communicator& parents = intracommunicator_of(comm);
        REQUIRED(intercomm) = MPI_COMM_NULL;
        checked_root(parents, root);
        uint64_t count = 0;
        std::optional<Error> failure;
        try {
            const auto inter = join_groups(parents, root, [&] {
                const launcher::Spawn request = describe();
                for (const launcher::Command& command : request.commands) {
                    count += command.count;
                }
                return bridge_to(ask_launcher(request, MPI_ERR_SPAWN));
            });
            count = inter->partner_count();
            *intercomm = runtime().publish(inter, parents);
        } catch (const Error& error) {
            failure = error;
            collectives::Round round(parents, collectives::Kind::construction);
            collectives::bcast(round, mutable_bytes_of(count), root);
        }
        if (errcodes != MPI_ERRCODES_IGNORE) {
            std::fill_n(errcodes, count, failure ? MPI_ERR_SPAWN : MPI_SUCCESS);
        }
        if (failure) {
            fail(failure->code, "%s", failure->text.data());
        }
    });
}

/// The other side may be waiting for one of this rank's operations first.
bool await_readable(int fd) {
    pollfd wanted{fd, POLLIN, 0};
    int ready = 0;
    while ((ready = poll(&wanted, 1, 1)) == 0 || (ready < 0 && errno == EINTR)) {
        runtime().engine.catch_up();
    }
    return ready > 0;
}

MPI_Comm meet(Meet::Kind kind, const char* port_name, MPI_Info info, int root, MPI_Comm comm) {
    Communicator& local = intracommunicator_of(comm);
    auto find_bridge = [&] {
        check_info(info);
        return bridge_to(ask_launcher(Meet{kind, &REQUIRED(port_name)}, MPI_ERR_PORT));
    };
    return runtime().publish(join_groups(local, checked_root(local, root), find_bridge), local);
}

int meet(const char* function, Meet::Kind kind, const char* port_name, MPI_Info info, int root,
         MPI_Comm comm, MPI_Comm* newcomm) {
    return guarded(function, comm, [&] {
        MPI_Comm& out = REQUIRED(newcomm) = MPI_COMM_NULL;
        out = meet(kind, port_name, info, root, comm);
    });
}

int change_name(const char* function, Meet::Kind kind, const char* service_name, MPI_Info info,
                const char* port_name) {
    return guarded(function, [&] {
        check_info(info);
        ask_launcher(Meet{kind, &REQUIRED(port_name), &REQUIRED(service_name)}, MPI_ERR_SERVICE);
    });
}

} // namespace
} // namespace barempi::mpi

using namespace barempi::mpi;

BAREMPI_DEFINE(int, Comm_spawn,
               (const char* command, char** argv, int maxprocs, MPI_Info info, int root,
                MPI_Comm comm, MPI_Comm* intercomm, int* errcodes)) {
    return spawn(__func__, root, comm, intercomm, errcodes,
                 [&] { return launcher::Spawn{{command_of(command, argv, maxprocs, info)}}; });
}

BAREMPI_DEFINE(int, Comm_spawn_multiple,
               (int count, char** commands, char*** argvs, const int* maxprocs,
                const MPI_Info* infos, int root, MPI_Comm comm, MPI_Comm* intercomm,
                int* errcodes)) {
    return spawn(__func__, root, comm, intercomm, errcodes, [&] {
        launcher::Spawn request;
        for (size_t index = 0; const char* command : ARRAY(commands, count)) {
            request.commands.push_back(command_of(command, argvs ? argvs[index] : nullptr,
                                                  ARRAY(maxprocs, count)[index],
                                                  ARRAY(infos, count)[index]));
            index++;
        }
        return request;
    });
}

BAREMPI_DEFINE(int, Comm_get_parent, (MPI_Comm * parent)) {
    return guarded(__func__, [&] { REQUIRED(parent) = runtime().parent; });
}

BAREMPI_DEFINE(int, Open_port, (MPI_Info info, char* port_name)) {
    return guarded(__func__, [&] {
        check_info(info);
        give_text(ask_launcher(Meet{Meet::Kind::open_port}, MPI_ERR_PORT).text, port_name,
                  MPI_MAX_PORT_NAME - 1);
    });
}

BAREMPI_DEFINE(int, Close_port, (const char* port_name)) {
    return guarded(__func__, [&] {
        ask_launcher(Meet{Meet::Kind::close_port, &REQUIRED(port_name)}, MPI_ERR_PORT);
    });
}

BAREMPI_DEFINE(int, Comm_accept,
               (const char* port_name, MPI_Info info, int root, MPI_Comm comm, MPI_Comm* newcomm)) {
    return meet(__func__, Meet::Kind::accept, port_name, info, root, comm, newcomm);
}

BAREMPI_DEFINE(int, Comm_connect,
               (const char* port_name, MPI_Info info, int root, MPI_Comm comm, MPI_Comm* newcomm)) {
    return meet(__func__, Meet::Kind::connect, port_name, info, root, comm, newcomm);
}

/// Each side opens a port and tells the other, and they meet at the lesser of the two.
BAREMPI_DEFINE(int, Comm_join, (int fd, MPI_Comm* intercomm)) {
    return guarded(__func__, [&] {
        MPI_Comm& out = REQUIRED(intercomm) = MPI_COMM_NULL;
        std::array<char, 64> own{};
        std::array<char, 64> other{};
        give_text(ask_launcher(Meet{Meet::Kind::open_port}, MPI_ERR_PORT).text, own.data(),
                  own.size() - 1);
        const bool traded = send(fd, own.data(), own.size(), MSG_NOSIGNAL) == std::ssize(own) &&
                            await_readable(fd) &&
                            recv(fd, other.data(), other.size(), MSG_WAITALL) == std::ssize(other);
        other.back() = '\0';
        if (traded) {
            out = meet(own < other ? Meet::Kind::accept : Meet::Kind::connect,
                       std::min(own, other).data(), MPI_INFO_NULL, 0, MPI_COMM_SELF);
        }
        ask_launcher(Meet{Meet::Kind::close_port, own.data()}, MPI_ERR_PORT);
        if (!traded) {
            fail(MPI_ERR_OTHER, "descriptor %d is no socket to a process that joins", fd);
        }
    });
}

BAREMPI_DEFINE(int, Publish_name,
               (const char* service_name, MPI_Info info, const char* port_name)) {
    return change_name(__func__, Meet::Kind::publish, service_name, info, port_name);
}

BAREMPI_DEFINE(int, Unpublish_name,
               (const char* service_name, MPI_Info info, const char* port_name)) {
    return change_name(__func__, Meet::Kind::unpublish, service_name, info, port_name);
}

BAREMPI_DEFINE(int, Lookup_name, (const char* service_name, MPI_Info info, char* port_name)) {
    return guarded(__func__, [&] {
        check_info(info);
        give_text(
            ask_launcher(Meet{Meet::Kind::look_up, "", &REQUIRED(service_name)}, MPI_ERR_NAME).text,
            port_name, MPI_MAX_PORT_NAME - 1);
    });
}

// Starting processes and connecting to others, both by way of mpirun.
#include "libmpi/api/arguments.h"
#include "libmpi/coll/internal.h"
#include "libmpi/comm_create/intercomm_create.h"

#include <poll.h>
#include <sys/socket.h>

namespace barempi::mpi::api {
namespace {

namespace launcher = formats::launcher;
using launcher::NameCall;

LeaderLink link_to(const launcher::Outcome& outcome) {
    return LeaderLink::through_launcher(outcome.process, outcome.tag);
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
void spawn(int root, MPI_Comm comm, MPI_Comm* intercomm, int* errcodes,
           FunctionRef<launcher::Spawn()> describe) {
    Communicator& parents = intracommunicator_of(comm);
    REQUIRED(intercomm) = MPI_COMM_NULL;
    checked_root(parents, root);
    uint64_t count = 0;
    std::optional<Error> failure;
    try {
        const auto inter = intercomm_create(parents, instance().context_ids, root, [&] {
            const launcher::Spawn request = describe();
            for (const launcher::Command& command : request.commands) {
                count += command.count;
            }
            return link_to(instance().launcher.call(request, MPI_ERR_SPAWN));
        });
        count = inter->partner_count();
        *intercomm = instance().publish(inter, parents);
    } catch (const Error& error) {
        failure = error;
        count = coll::value_of_rank(parents, root, count);
    }
    if (errcodes != MPI_ERRCODES_IGNORE) {
        std::fill_n(errcodes, count,
                    caller_abi->their_error(failure ? MPI_ERR_SPAWN : MPI_SUCCESS));
    }
    if (failure) {
        fail(failure->code, "%s", failure->text.data());
    }
}

/// The other side may be waiting for one of this rank's operations first.
bool await_readable(int fd) {
    pollfd wanted{fd, POLLIN, 0};
    int ready = 0;
    while ((ready = poll(&wanted, 1, 1)) == 0 || (ready < 0 && errno == EINTR)) {
        instance().engine.progress.catch_up();
    }
    return ready > 0;
}

MPI_Comm connect_at_port(NameCall::Kind kind, const char* port_name, MPI_Info info, int root,
                         MPI_Comm comm) {
    Communicator& local = intracommunicator_of(comm);
    auto find_link = [&] {
        check_info(info);
        return link_to(
            instance().launcher.call(NameCall{kind, &REQUIRED(port_name)}, MPI_ERR_PORT));
    };
    return instance().publish(
        intercomm_create(local, instance().context_ids, checked_root(local, root), find_link),
        local);
}

void accept_or_connect(NameCall::Kind kind, const char* port_name, MPI_Info info, int root,
                       MPI_Comm comm, MPI_Comm* newcomm) {
    MPI_Comm& out = REQUIRED(newcomm) = MPI_COMM_NULL;
    out = connect_at_port(kind, port_name, info, root, comm);
}

void change_name(NameCall::Kind kind, const char* service_name, MPI_Info info,
                 const char* port_name) {
    check_info(info);
    instance().launcher.call(NameCall{kind, &REQUIRED(port_name), &REQUIRED(service_name)},
                             MPI_ERR_SERVICE);
}

void MPI_Comm_spawn(const char* command, char** argv, int maxprocs, MPI_Info info, int root,
                    MPI_Comm comm, MPI_Comm* intercomm, int* errcodes) {
    spawn(root, comm, intercomm, errcodes,
          [&] { return launcher::Spawn{{command_of(command, argv, maxprocs, info)}}; });
}

void MPI_Comm_spawn_multiple(int count, char** commands, char*** argvs, const int* maxprocs,
                             const MPI_Info* infos, int root, MPI_Comm comm, MPI_Comm* intercomm,
                             int* errcodes) {
    spawn(root, comm, intercomm, errcodes, [&] {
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

void MPI_Comm_get_parent(MPI_Comm* parent) {
    REQUIRED(parent) = instance().comm_parent;
}

void MPI_Open_port(MPI_Info info, char* port_name) {
    check_info(info);
    give_text(instance().launcher.call(NameCall{NameCall::Kind::open_port}, MPI_ERR_PORT).text,
              port_name, MPI_MAX_PORT_NAME - 1);
}

void MPI_Close_port(const char* port_name) {
    instance().launcher.call(NameCall{NameCall::Kind::close_port, &REQUIRED(port_name)},
                             MPI_ERR_PORT);
}

void MPI_Comm_accept(const char* port_name, MPI_Info info, int root, MPI_Comm comm,
                     MPI_Comm* newcomm) {
    accept_or_connect(NameCall::Kind::accept, port_name, info, root, comm, newcomm);
}

void MPI_Comm_connect(const char* port_name, MPI_Info info, int root, MPI_Comm comm,
                      MPI_Comm* newcomm) {
    accept_or_connect(NameCall::Kind::connect, port_name, info, root, comm, newcomm);
}

/// Each side opens a port and tells the other, and they meet at the lesser of the two.
void MPI_Comm_join(int fd, MPI_Comm* intercomm) {
    MPI_Comm& out = REQUIRED(intercomm) = MPI_COMM_NULL;
    std::array<char, 64> own{};
    std::array<char, 64> other{};
    give_text(instance().launcher.call(NameCall{NameCall::Kind::open_port}, MPI_ERR_PORT).text,
              own.data(), own.size() - 1);
    const bool traded = send(fd, own.data(), own.size(), MSG_NOSIGNAL) == std::ssize(own) &&
                        await_readable(fd) &&
                        recv(fd, other.data(), other.size(), MSG_WAITALL) == std::ssize(other);
    other.back() = '\0';
    if (traded) {
        out = connect_at_port(own < other ? NameCall::Kind::accept : NameCall::Kind::connect,
                              std::min(own, other).data(), MPI_INFO_NULL, 0, MPI_COMM_SELF);
    }
    instance().launcher.call(NameCall{NameCall::Kind::close_port, own.data()}, MPI_ERR_PORT);
    if (!traded) {
        fail(MPI_ERR_OTHER, "descriptor %d is no socket to a process that joins", fd);
    }
}

void MPI_Publish_name(const char* service_name, MPI_Info info, const char* port_name) {
    change_name(NameCall::Kind::publish, service_name, info, port_name);
}

void MPI_Unpublish_name(const char* service_name, MPI_Info info, const char* port_name) {
    change_name(NameCall::Kind::unpublish, service_name, info, port_name);
}

void MPI_Lookup_name(const char* service_name, MPI_Info info, char* port_name) {
    check_info(info);
    give_text(
        instance()
            .launcher
            .call(NameCall{NameCall::Kind::look_up, "", &REQUIRED(service_name)}, MPI_ERR_NAME)
            .text,
        port_name, MPI_MAX_PORT_NAME - 1);
}

} // namespace
} // namespace barempi::mpi::api

#include "entry_points/spawn.inc"
